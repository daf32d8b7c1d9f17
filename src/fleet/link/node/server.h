/*
 * The one connection to the NATS server. Only the keeper's thread makes and drops it; any thread may use it. It never
 * reconnects by itself, since after each break the lease comes first. The subjects, which contrib/fleet must match:
 *
 *   ephrun.link.TO.FROM.KIND   a frame. KIND is `order` or `ask` for the one that opens a call, and else `flow`
 *   ephrun.parcel.TO.FROM      a frame of a bulk stream, which JetStream passes on to ephrun.inbox.TO.parcels
 *   ephrun.inbox.NODE.>        the server's answers
 *   ephrun.news.BUCKET.NODE    what the server has stored in a bucket
 *   ephrun.role.ROLE           carries nothing: a node learns what it is from whether it may publish here
 */
#pragma once

#include <nats/nats.h>

#include "src/base/json.h"

typedef enum Role {
	ROLE_UNKNOWN,
	ROLE_WORKER,
	ROLE_OPERATOR,
	ROLE_UNCONFINED, /* the server lets it do anything */
} Role;

/* Holds the connection until the end of the scope. `connection` is NULL while there is none. */
typedef struct Line {
	natsConnection *connection;
	jsCtx *jetstream;
} Line;

Line line_take(void);
void line_release(Line *line);
#define _cleanup_line_ _cleanup_(line_release)

DEFINE_CLEANUP(natsMsg *, natsMsg_Destroy)
DEFINE_CLEANUP(jsStreamInfo *, jsStreamInfo_Destroy)

/* @settings is the message `join`. @broken is called, on another thread, when the connection ends. */
int server_connect(const Json *settings, const char *url, void (*broken)(void), Error *error);
bool server_is_connected(void);
void server_disconnect(void);
/* At the exit, after the last server_disconnect(). */
void server_close_library(void);
/* Until the connection is dropped. */
int server_subscribe(const char *subject, natsMsgHandler handler, Error *error);
/* Waits until the server has seen all that was sent, and fails if it has refused any of it. */
int server_confirm(Error *error);
/* With no connection, it is dropped. @reply may be NULL. */
void server_publish(const char *subject, const char *reply, const void *data, size_t size);
/* As of the last connection. */
Role server_role(void);
const char *role_name(Role which);
/* Words the failure of a JetStream request. */
int server_failure(const Line *line, natsStatus status, jsErrCode code, Error *error);
