/* The supervisor's calls of its own operations, with all that a client's call gets: checks, keys, traces and events. */
#pragma once

#include "src/catalog/catalog.h"
#include "src/supervisor/supervisor.h"

/*
 * Gives the result, or NULL; *@failure, unless that is NULL, then gets the whole failure. Call it in a job that holds
 * no lock. Once the supervisor is exiting, a call that would have to wait fails as ERROR_CANCELLED, and may go on.
 */
Json *own_call(Supervisor *supervisor, OperationId operation, const Json *params, Json **failure, Error *error);

/* As `cancel` does for a client's call: for those under way that have this idempotency key. */
void own_call_cancel(Supervisor *supervisor, const char *key);

/* As the supervisor exits. */
void own_calls_abandon(void);
