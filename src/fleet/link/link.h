/*
 * Calls between the nodes of a fleet, for plain blocking jobs. They travel through ephrun-node, in order and once, and
 * go on across a restart of the server. One fails as ERROR_UNAVAILABLE once its peer has been silent for two leases or
 * has restarted; the method may then have run or not. All that comes from a peer is hostile, but for its name.
 */
#pragma once

#include "src/base/json.h"
#include "src/fleet/link/stream_kind.h"
#include "src/supervisor/supervisor.h"

/* Of a call's params, and of its answer, as JSON text. */
#define LINK_PARAMS_MAX (16 * MIB)
#define LINK_ANSWER_MAX (64 * MIB)
/* Of the params of a method that is `from_anyone`. */
#define LINK_QUESTION_MAX MIB

/* An allocated copy of our node's name; NULL outside a fleet. */
char *link_own_name(Supervisor *supervisor);
/* The budget of a worker's cache of layers. */
int64_t link_cache_bytes(Supervisor *supervisor);

typedef struct LinkCall {
	const char *node;
	const char *method;
	const Json *params; /* an object, or NULL */
	int64_t timeout_ms; /* 0: for as long as the peer lives. Past it, ERROR_UNAVAILABLE with errnum ETIMEDOUT */
	LinkStream stream;
	/* If set, a copy of this socket is our end of the stream, and there is none to take. Close yours. */
	const int *socket;
	/* May be NULL. link_finish() asks it a few times a second: ERROR_CANCELLED. */
	bool (*is_abandoned)(void *context);
	void *context;
} LinkCall;

typedef struct LinkPending LinkPending;

/*
 * Gives the result, an object; or NULL. If the method itself failed, *@failure (unless that is NULL) gets its whole
 * failure, as from own_call(); if the link did, it stays NULL. Any thread may call; a job steps aside.
 */
Json *link_call(Supervisor *supervisor, const LinkCall *call, Json **failure, Error *error);

/* The same in steps, to use the stream before the answer. @call is copied, and its strings and params too. */
LinkPending *link_begin(Supervisor *supervisor, const LinkCall *call, Error *error);
/* Our end of the stream, which blocks. The caller closes it. */
int link_take_stream(LinkPending *pending);
Json *link_finish(LinkPending *pending, Json **failure, Error *error);
/* Before the answer, this abandons the call. */
void link_pending_free(LinkPending *pending);
DEFINE_CLEANUP(LinkPending *, link_pending_free)

/* A call that we serve. */
typedef struct LinkRequest {
	Supervisor *supervisor;
	const char *node; /* the caller, as the server's permissions vouch */
	const Json *params; /* an object */
	LinkStream stream_kind;
	int stream; /* blocks; -1 if there is none. It is closed after the answer, unless taken with TAKE_FD() */
	Json *result; /* an empty object, to fill in or replace */
	Json *details; /* NULL, or an object whose members join a failure */
	int socket; /* only to poll: POLLRDHUP once the call is abandoned */
} LinkRequest;

typedef struct LinkMethod {
	const char *name; /* such as "mirror.fetch"; at most 64 bytes */
	/* In a job of its own, which has stepped aside and may block for as long as the caller waits. */
	int (*serve)(LinkRequest *request, Error *error);
	/*
	 * Without this it is an order: only an operator's credentials can send it, and only a node that is a worker
	 * takes it. With it any node may call any other, so `serve` must check that `node` has business here.
	 */
	bool from_anyone;
} LinkMethod;

/* Each ends with { 0 }. */
extern const LinkMethod mirror_methods[];
extern const LinkMethod remote_methods[];
extern const LinkMethod driver_methods[];

/* What calls and streams have carried since the supervisor started. Any that has been read here is counted. */
typedef struct LinkTraffic {
	uint64_t sent_bytes;
	uint64_t received_bytes;
} LinkTraffic;

LinkTraffic link_traffic(Supervisor *supervisor);
