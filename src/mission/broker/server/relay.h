/*
 * One request to a server outside, through the user's proxy. It follows no redirect, speaks only HTTP and HTTPS, and
 * takes the keys that it carries out of the answer.
 */
#pragma once

#include "src/mission/broker/server/exchange.h"

/* All is copied, but for the body. */
typedef struct RelaySpec {
	const Client *client;
	const char *method;
	const char *url; /* sent as it is */
	const StringList *headers; /* "Name: value" */
	const Buffer *body; /* must last as long as the relay; or NULL */
	void (*hungry)(void *context); /* if set, the body comes by relay_feed(), and this says that there is room */
	int64_t fed_size; /* of such a body; -1 if it is not known */
	const StringList *keys; /* each form in which a key is sent; or NULL */
} RelaySpec;

typedef struct Relay Relay;

typedef struct RelayHandler {
	/* A part of the answer's body. False ends the relay with a fault. It must not call relay_cancel(). */
	bool (*data)(void *context, Relay *relay, const char *data, size_t size);
	/* Comes once, and never from within relay_start(). @fault is NULL if the answer is whole. The relay is then
	 * freed. */
	void (*done)(void *context, Relay *relay, const char *fault);
} RelayHandler;

Relay *relay_start(const RelaySpec *spec, const RelayHandler *handler, void *context);
/* Frees it, with no call of `done`. */
void relay_cancel(Relay *relay);
/* No more data comes between these two. */
void relay_pause(Relay *relay);
void relay_resume(Relay *relay);
/* Takes a part of the body, or gives false until it is `hungry`. A @size of 0 ends the body. */
bool relay_feed(Relay *relay, const char *data, size_t size);

/* 0 until the answer's head has come. */
unsigned relay_status(const Relay *relay);
/* Whether the request has been sent. */
bool relay_was_sent(const Relay *relay);
/* As exchange_header() and exchange_copy_headers(), for the answer. */
const char *relay_header(const Relay *relay, const char *name);
void relay_copy_headers(const Relay *relay, const char *const *patterns, StringList *headers);

/*
 * Answers @exchange with whatever the server answers, as it comes, and with those of its headers that match @patterns,
 * which must last. The body may be the exchange's own. With no answer, the session gets status 502.
 */
void relay_through(Exchange *exchange, const RelaySpec *spec, const char *const *patterns);

int relays_open(Error *error);
/* Gets new relays underway now, rather than after all requests that came with theirs. `data` may be called. */
void relays_push(void);
/* A LoopTask. */
int64_t relays_tend(void);
