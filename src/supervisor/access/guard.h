/*
 * Holds a call to what its token may do. Without `access`, or with `admin`, a call is the user's own and passes every
 * check here. Any other needs its operation's group and a Permit, and is confined as an MCP server's call is: the
 * handlers find `confined_to` set, and confine_sandbox() and confine_path() answer for the token.
 */
#pragma once

#include "src/catalog/access.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/session.h"

/* Before anything else is done for a client's call. It may change the request's params. */
int guard_admit(Request *request, const Route *route, Error *error);
/* Once its sandbox is found: the call may get no more out of that than the settings give. */
int guard_request(Request *request, Error *error);
/*
 * Under the lock of a session that the call is about to act in. Since guard_request() looked, that may have been made,
 * restored or given more.
 */
int guard_session(Request *request, const Session *session, Error *error);
/* Whether its token could call @operation, whatever the arguments. */
bool guard_may_call(const Request *request, const Operation *operation, const Route *route);

/* Whether the call is that of a token without `admin`. */
static inline bool guard_holds(const Request *request)
{
	return !access_is_admin(request_access(request));
}

/* For a stored `access`, ask access_reaches_tenant() with the sandbox's tenant. */
static inline bool guard_reaches(const Request *request, const Sandbox *sandbox)
{
	return access_reaches_tenant(request_access(request), sandbox->tenant);
}

/* Unless the call reaches @sandbox, fails just as if there were none with its id. */
int guard_sandbox(const Request *request, const Sandbox *sandbox, Error *error);
/* Fails with ERROR_FORBIDDEN: what the format names needs a token with @group. */
_printf_(3, 4) int guard_refuse(Error *error, const char *group, const char *format, ...);
