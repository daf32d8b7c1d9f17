/* The runtime of a session on a node: an empty init, the anchor, with a stand-in that asks the twin's. */
#pragma once

#include "src/fleet/remote/tether.h"

/* The runtime keeps a reference to @tether. */
Runtime *standin_start(const Sandbox *sandbox, int64_t workspace, Tether *tether, Error *error);
/* Before anything runs or is read in the twin: its line is there, and it has what was written here. */
int standin_prepare(Tether *tether, const Caller *caller, Error *error);
/* Whether the run was paused, as far as the last supervisor knew. */
bool standin_was_paused(const Tether *tether);
void standin_forget_pause(const Tether *tether);
