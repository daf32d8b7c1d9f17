/* One session with a pass: its HTTP server, and the order that says what it may have. */
#pragma once

#include "netns/upstream.h"
#include "src/base/json.h"
#include "src/base/socket.h"

#define CLIENT_CONNECTIONS_MAX 128

typedef struct Exchange Exchange;

typedef struct Client {
	/* See protocol.h. It is replaced when the grant changes, so keep no pointer into it across a wait. */
	Json *order;
	Upstream upstream;
	/* The rest is for client.c and exchange.c. */
	struct MHD_Daemon *daemon; /* NULL once its session is gone, while its deferred requests are not */
	int listener; /* the daemon's */
	int init;
	bool stirred; /* the daemon has something to do */
	int64_t due_ms; /* or will have then */
	size_t holds; /* it stays while there are any */
	size_t body_bytes;
	int64_t last_request_ms;
	struct {
		Exchange **items;
		size_t count;
		size_t capacity;
	} exchanges;
} Client;

/* The first whose order has this string; or NULL. */
Client *client_find(const char *key, const char *value);
/* Makes one, or gives this order to the one with its token. It takes the listener and init's pidfd if it needs them. */
int client_admit(const Json *order, FdList *fds, Error *error);
size_t client_count(void);

/* A LoopTask. */
int64_t clients_tend(void);
/* Breaks off every exchange. */
void clients_end(void);
