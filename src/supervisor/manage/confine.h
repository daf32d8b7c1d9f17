/*
 * Keeps a call that came through an MCP server to what the user gave that server: the project of its directory,
 * `confined_to`, and the directories that `[mcp] allow` names, each with all beneath it. Links are resolved first.
 * A call without `confined_to` is the user's own, and passes every check here. A token's call has no project of its
 * own: it reaches sandboxes by their tenant, and those directories only if it has no tenant. See access/guard.h.
 */
#pragma once

#include "src/supervisor/registry.h"
#include "src/supervisor/request.h"

/* A sandbox that someone made of a parent directory must not open its other projects to a server. */
static inline Reach confine_reach(const Request *request)
{
	return json_get_string(request->params, "confined_to") ? REACH_OWN_PROJECT : REACH_ANY;
}

/* Before its sandbox is looked for, loaded or made: ERROR_FORBIDDEN unless the one that it asks for is in reach. */
int confine_place(const Request *request, Error *error);
/* Afterwards, for every request: the same for the sandbox that it got, and for operations that affect all. */
int confine_request(const Request *request, Error *error);

/* For the global operations, which find their own objects. @path is absolute, and need not exist. */
int confine_path(const Request *request, const char *path, Error *error);
int confine_sandbox(const Request *request, const Sandbox *sandbox, Error *error);
/* For a record that may outlive its sandbox. On ERROR_NOT_FOUND, fail just as if there were no such record. */
int confine_record(const Request *request, const char *sandbox_id, const char *checkout, Error *error);
/* Appends the roots of what a caller whose directory is @own may reach. */
int confine_list_roots(const Request *request, const char *own, StringList *roots, Error *error);
