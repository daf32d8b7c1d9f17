/* Finding the processes that something has left, through /proc. */
#pragma once

#include "src/base/macro.h"

/* Signals all that descend from this process, which should be a subreaper. */
void strays_signal_descendants(int signal);
/* Kills and reaps them, until there is none. */
void strays_end_descendants(void);
/* Signals each other process that was started with @variable, a NAME=VALUE. */
void strays_signal_by_variable(const char *variable, int signal);
/*
 * Brands this process and all that it starts, by a limit that Linux no longer uses. Unlike a variable it cannot be
 * dropped, and it can be read from the user namespace of a later supervisor.
 */
void strays_brand_self(const char *id);
/* Gives how many there were. */
size_t strays_kill_branded(const char *id);
