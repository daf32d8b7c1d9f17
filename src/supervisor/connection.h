/*
 * One client's connection: lines in, lines out. The loop's thread owns it; any thread that holds a reference may send.
 * A client that sends too much or reads too little is held up or cut off, and harms no other.
 */
#pragma once

#include <systemd/sd-event.h>

#include "src/base/json.h"
#include "src/supervisor/supervisor.h"

typedef struct Connection Connection;

typedef struct Connections {
	Supervisor *supervisor;
	/* Takes one line, and the descriptor that came with it or -1. @line NULL is one that was too long. */
	void (*take_line)(Supervisor *supervisor, Connection *connection, const char *line, size_t size, int fd);
	Connection **items;
	size_t count;
	size_t capacity;
	size_t backlog[2]; /* bytes of unfinished requests and unread answers: the host's, and the sessions' */
	uint64_t clock; /* counts what happens on them */
} Connections;

/* For the loop's thread. connections_add() takes over @fd, and the hold on @inside, which is NULL for the host. */
void connections_add(Connections *connections, sd_event *event, int fd, Session *inside);
/* Looks again at what each connection waits for, after a supervisor_wake(). */
void connections_refresh(Connections *connections);
void connections_clear(Connections *connections);

/* Tells the client at @fd, without waiting, why it is about to be dropped. */
void connection_refuse(int fd, const Error *error);

/* A reference stands for a request that is not yet answered. */
Connection *connection_ref(Connection *connection);
void connection_unref(Connection *connection);
/* Never waits. To a client that has gone, it does nothing. */
void connection_send(Connection *connection, const Json *message);
/* The session that it comes from, or NULL. */
Session *connection_inside(const Connection *connection);
size_t connection_request_max(const Connection *connection);
bool connection_is_gone(Connection *connection);
