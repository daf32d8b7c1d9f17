/* Sends all that a microvm session would run to its guest, and fetches the guest's changes when they are needed. */
#pragma once

#include "src/supervisor/session.h"

/* Its context is the session. */
extern const RuntimeDetour guest_detour;

/* These need the session's lock, and its runtime. */

/* Starts its guest and gives it the files, unless it has one. */
int guest_ensure(Session *session, Error *error);
/* Costs next to nothing unless a command runs, or was killed before it had fetched its own. 0 is the usual limit. */
int guest_fetch_changes(Session *session, int64_t timeout_ms, Error *error);
/* Returns once the guest is deleted. */
void guest_dismiss(const Session *session);
