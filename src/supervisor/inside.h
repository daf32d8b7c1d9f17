/*
 * Calls from inside a session. Its init passes each connection on, so whose it is never rests on what the caller says.
 * Such a caller may do a few things, to that session alone; an extension can give a session of its own more.
 */
#pragma once

#include "src/supervisor/request.h"
#include "src/supervisor/session.h"

/* Takes over @fd, from any thread, and has the loop serve it; or closes it if the session has enough. */
void inside_admit(Session *session, int fd);
/* For the loop: the next connection that was admitted, or -1. inside_leave() ends its hold on *@session. */
int inside_next(Supervisor *supervisor, Session **session);
void inside_leave(Session *session);
/* As the supervisor exits: closes those that the loop did not take. */
void inside_turn_away(Supervisor *supervisor);

/* Refuses a request that came from inside @session, or rewrites its checked arguments to name that session. */
int inside_confine(Request *request, Session *session, Error *error);

#define NAMES(...)                \
	(const char *const[])     \
	{                         \
		__VA_ARGS__, NULL \
	}

/* Copies its arguments to @params, but for those that say where the caller is. It refuses any not among NAMES(). */
int inside_copy_arguments(const Request *request, const Session *session, const char *const *names, Json *params,
			  Error *error);

static inline bool request_is_from_inside(const Request *request)
{
	return request->connection && connection_inside(request->connection);
}
