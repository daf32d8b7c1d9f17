/* A session's limits, its time to live and its pauses. A function that takes a session needs its lock. */
#pragma once

#include "runtime/probe.h"
#include "src/supervisor/session.h"

/* ceilings.c: memory, CPU and processes. */

/* Whether the limits that @terms name can be had. */
int ceilings_check(const CgroupTree *tree, const Terms *terms, Error *error);
/* Those limits, with the defaults for the rest. */
CgroupLimits ceilings_for(const CgroupTree *tree, const Terms *terms);
/* Words for the first limit in @asked that is above what the request's settings give, or NULL. */
char *ceilings_find_excess(const Request *request, const Terms *asked);
/* Gives a new runtime its cgroup, or what can be had without one. */
int ceilings_impose(const CgroupTree *tree, const Terms *terms, Runtime *runtime, Error *error);
/* Adds an event if the kernel has stepped in since the last call. */
void ceilings_note_strikes(Session *session);
/* For `doctor`. */
Probe ceilings_probe(const CgroupTree *tree);

/* disk.c */

/* Stops the processes of a session that was found to hold @bytes, if that is too much. */
void disk_enforce(Session *session, int64_t bytes);
/* Before a command: lets it run in a session that is past its limit, as long as that does not grow. */
void disk_admit(Session *session);

/* facility.c */

/* By wall_ms(); 0 if it has no time to live. */
int64_t limits_expiry(const Session *session);
bool limits_have_expired(const Session *session);

/* routes.c */

/* For a session that has a runtime. */
int limits_pause(const Request *request, Session *session, bool paused, Error *error);

/* tell.c */

/* Adds to a command's @outcome, as warnings, what the session ran into and the way out. */
void limits_tell(Session *session, uint32_t limits_hit, Json *outcome);
