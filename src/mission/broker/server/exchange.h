/*
 * One request of a session, and its answer. An endpoint gets it once it is whole and has shown the pass's token: in
 * x-api-key, x-goog-api-key, Private-Token, or Authorization (Bearer, token, or as Basic's password).
 *
 * The endpoint answers at once or later. The exchange is the endpoint's until it has called exchange_reply(),
 * exchange_refuse() or exchange_end(), or has been told that the session is `gone`.
 */
#pragma once

#include "src/mission/broker/server/client.h"

/* Of all requests' bodies at once. */
#define CLIENT_BODIES_MAX (256 * MIB)
#define BROKER_BODIES_MAX GIB

typedef struct Endpoint Endpoint;
struct Endpoint {
	const char *method; /* NULL for any */
	const char *pattern; /* for fnmatch(), where '*' also matches '/'. NULL ends a table */
	size_t body_max;
	void (*serve)(Exchange *exchange);
	/* Writes an error's JSON. If this is NULL, that is {"message": ...}. */
	void (*word_error)(const Endpoint *endpoint, unsigned status, const char *message, Json *body);
	int kind; /* for those two */
	bool streams; /* it is served as soon as the head has come, and must `take` the body or answer */
};

/* The first that matches serves. */
extern const Endpoint model_endpoints[], forge_endpoints[];

struct Exchange {
	Client *client;
	const Endpoint *endpoint;
	const char *method;
	char *path; /* as it was sent: printable ASCII, not decoded, and perhaps with ".." in it */
	const char *query; /* the same, after the '?'; or "" */
	Buffer body; /* the endpoint may take it */

	/* An endpoint that answers later sets these. */
	void *context;
	void (*gone)(void *context, Exchange *exchange); /* the session has hung up, or lost its pass */
	void (*drained)(void *context); /* there is room again; may be NULL */
	/* Gets each part of a streamed body, and then a @size of 0. False leaves the part until exchange_want_body().
	 */
	bool (*take)(void *context, Exchange *exchange, const char *data, size_t size);

	/* The rest is exchange.c's. */
	struct MHD_Connection *connection;
	struct MHD_Response *response; /* until it is queued */
	unsigned status;
	const char *refusal; /* to be given once the body has passed */
	int socket; /* while it is watched */
	size_t counted;
	Buffer output;
	bool served, suspended, ended, broken;
};

/* NULL if there is none. */
const char *exchange_header(const Exchange *exchange, const char *name);
/* Appends, as "Name: value", the headers whose names match one of @patterns in any letter case. NULL ends those. */
void exchange_copy_headers(const Exchange *exchange, const char *const *patterns, StringList *headers);
bool header_matches(const char *header, const char *const *patterns);

void exchange_want_body(Exchange *exchange);

/* A whole answer. @headers are "Name: value", and may be NULL. */
void exchange_reply(Exchange *exchange, unsigned status, const StringList *headers, const char *body, size_t size);
/* An error of our own, in the endpoint's form. */
_printf_(3, 4) void exchange_refuse(Exchange *exchange, unsigned status, const char *format, ...);
void endpoint_word_error(const Endpoint *endpoint, unsigned status, const char *message, Buffer *body);

/* An answer in parts. */
void exchange_begin(Exchange *exchange, unsigned status, const StringList *headers);
/* It takes all. False if no more should be written until it is `drained`. */
bool exchange_write(Exchange *exchange, const char *data, size_t size);
/* Unless it is @whole, the session gets what was written and then a broken connection. */
void exchange_end(Exchange *exchange, bool whole);

/* For client.c. The daemon takes over @listener. */
struct MHD_Daemon *exchanges_open(Client *client, int listener);
void exchanges_close(Client *client);
