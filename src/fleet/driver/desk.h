/*
 * A microvm session's desk: a directory that the supervisor, the guest's keeper and the session's stand-ins share. It
 * holds the plan, the keeper's sockets and the locks. Each runtime gets a new one.
 */
#pragma once

#include "src/fleet/driver/wire/plan.h"
#include "src/supervisor/facility.h"

/*
 * Makes it, and binds it and the stand-ins' program into the session. For after all other binds. In the guest, commands
 * run as @user and @group.
 */
int desk_plan(const Site *site, Blueprint *blueprint, uid_t user, gid_t group, Error *error);
/* The path of @name on it, which may be "". */
char *desk_path(const Session *session, const char *name);
bool desk_has_guest(const Session *session);
/* Waits for the end of any sync, and gives a descriptor that keeps the next from starting. */
int desk_hold_syncs(const Session *session, Error *error);
