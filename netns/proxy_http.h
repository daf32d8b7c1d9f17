/*
 * As much of HTTP/1.1 as a proxy needs to pass on one request. It is strict: a request that two readers could frame
 * differently might carry a second one past the rules, and is refused.
 */
#pragma once

#include <sys/types.h>

#include "netns/rules.h"
#include "src/base/buffer.h"

#define HTTP_HEAD_MAX (64 * KIB)
#define HTTP_PORT 80
#define HTTPS_PORT 443

typedef enum HttpBodyState {
	HTTP_BODY_DONE,
	HTTP_BODY_COUNTED,
	HTTP_BODY_CHUNK_START,
	HTTP_BODY_CHUNK_SIZE,
	HTTP_BODY_CHUNK_TEXT, /* of an extension or a trailer, to the end of its line */
	HTTP_BODY_CHUNK_LINE_END,
	HTTP_BODY_CHUNK_DATA,
	HTTP_BODY_TRAILER_NAME,
	HTTP_BODY_CHUNK_CR,
	HTTP_BODY_CHUNK_LF,
} HttpBodyState;

typedef struct HttpBody {
	HttpBodyState state;
	uint64_t left;
	bool last_chunk;
	bool annotated; /* it may have chunk extensions and trailers */
} HttpBody;

/* A name or an address, and a port. */
typedef struct Authority {
	HostName host; /* an address is written without brackets */
	uint16_t port;
} Authority;

/* "HOST", "HOST:PORT" or "[IPV6]:PORT". With a @default_port of 0, the port must be there. */
bool authority_parse(const char *text, uint16_t default_port, Authority *authority);
/* By its name, if it has one. */
Authority authority_of(const Destination *destination);
/* Allocated. */
char *authority_format(const Authority *authority, uint16_t default_port);

/* Starts as { 0 }. */
typedef struct HttpRequest {
	char *method;
	Authority authority; /* its port is 0 if the request was not written for a proxy */
	char *path; /* NULL for CONNECT */
	bool old_version; /* HTTP/1.0 */
	Buffer fields; /* those that are passed on, each with its CRLF */
	HttpBody body;
} HttpRequest;

void http_request_clear(HttpRequest *request);

/* The size of the head at the start of @data, with its empty line; 0 if that has not come yet. */
size_t http_head_size(const char *data, size_t size);
int http_request_parse(const char *head, size_t size, HttpRequest *request, Error *error);
/*
 * Appends the head of @request as the only one of a connection to @to: for that server, or with @proxy_fields, which
 * may be "", for a proxy.
 */
void http_request_write(const HttpRequest *request, const Authority *to, const char *proxy_fields, Buffer *out);
/* How many of the next @size bytes belong to the body; -1 if it is malformed. */
ssize_t http_body_take(HttpBody *body, const char *data, size_t size);

/* The status of an answer; -1 if it is not HTTP. */
int http_answer_status(const char *head, size_t size);
/* Appends a whole answer. @status is such as "403 Forbidden". */
void http_answer_write(const char *status, const char *text, Buffer *out);
/* Appends the head of an answer, changed to say that the connection ends with it. */
void http_answer_write_closing(const char *head, size_t size, Buffer *out);
