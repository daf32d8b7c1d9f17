/*
 * The heads of requests and answers on their way through the router. Both come from strangers. Each is taken apart and
 * written anew, and one whose body two readers could frame differently is refused: the edge proxy sends the requests of
 * all visitors, for all shares, over the same connections.
 */
#pragma once

#include "netns/proxy_http.h"

#define MESSAGE_HEAD_MAX (32 * KIB)

/* How a share looks from outside, and from its server. */
typedef struct Face {
	char *origin; /* "https://NAME.DOMAIN", perhaps with a port */
	uint16_t port; /* in the session */
	bool keep_host;
} Face;

/* False unless the origin is of that form. */
bool face_authority(const Face *face, Authority *authority);

typedef struct HeadField {
	const char *name;
	const char *value;
} HeadField;

/* Starts as { 0 }. Its strings lie in `text`. */
typedef struct Head {
	char *text;
	HeadField *items;
	size_t count;
	size_t capacity;
	bool framed; /* it has Content-Length or Transfer-Encoding */
	HttpBody body;
} Head;

void head_clear(Head *head);

typedef struct Question {
	Head head;
	const char *method;
	const char *target;
	HostName host;
	bool old_version; /* HTTP/1.0 */
	bool closing; /* it is the last of its connection */
	bool websocket;
} Question;

typedef struct Answer {
	Head head;
	int status;
	const char *reason;
	bool closing; /* its body ends with the connection */
} Answer;

/* Who connected to the router. */
typedef struct Peer {
	AddressText address; /* "" on a unix socket */
	bool local; /* and so taken for the edge proxy, whose X-Forwarded-For counts */
} Peer;

/* These take a whole head, as http_head_size() finds it. After a failure too, head_clear() must follow. */
bool question_parse(const char *data, size_t size, Question *question);
bool answer_parse(const char *data, size_t size, const Question *question, Answer *answer);

/* Appends the head for the session's server, as the only request of a connection. */
void question_write(const Question *question, const Face *face, const Peer *peer, Buffer *out);
/* Appends the head for the client. */
void answer_write(const Answer *answer, const Face *face, bool closing, Buffer *out);
