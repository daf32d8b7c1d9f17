/* What the rest of the fleet asks of the external drivers. */
#pragma once

#include "src/supervisor/supervisor.h"

/*
 * 0 if one of the user's drivers can run a microvm session on this machine; else -1, and why not. The answer is cached,
 * so only the first call after a change of the settings waits for a driver. For jobs, not for the loop.
 */
int driver_probe_microvm(Supervisor *supervisor, Error *error);
