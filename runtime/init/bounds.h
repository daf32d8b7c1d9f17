/* Init's side of runtime/bounds.h. None of it needs a supervisor to be there. */
#pragma once

#include "runtime/init/control.h"

/* Makes the session the first choice of a machine that is out of memory. Call while /proc/self is still writable. */
void bounds_volunteer(void);

/* Begins a pause. With a cgroup, bounds_is_still() tells when it is complete; without, the freezer has to do it. */
int bounds_pause(Init *init, Error *error);
bool bounds_is_still(const Init *init);
/* Whether the pause rests on the freezer. */
bool bounds_need_freezer(const Init *init);
void bounds_unpause(Init *init);

int bounds_set_expiry(Init *init, int64_t expires_ms, Error *error);
void bounds_kill_for(Init *init, Limit limit);
/* Winds the session down once its time is up, and says when to look again. True when init should leave. */
bool bounds_advance(Init *init, Loop *loop);
