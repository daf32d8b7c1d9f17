/*
 * Holds every process of the session still, by tracing it. Unlike SIGSTOP, that tells no parent, so a shell's job
 * control does not notice; and a process that was stopped before stays stopped after.
 */
#pragma once

#include <sys/types.h>

#include "src/base/macro.h"

typedef struct HeldTask {
	pid_t task;
	int signal; /* that it was about to get */
	bool by_sigstop; /* another tracer has it, and it had to be stopped outright */
} HeldTask;

typedef struct Freezer {
	HeldTask *items;
	size_t count;
	size_t capacity;
	bool active;
} Freezer;

/* Takes hold of all that still run. Gives 0 once none does; else a task that does, and must be called again soon. */
pid_t freezer_tighten(Freezer *freezer);
/* Whether what waitpid() said is the stop of a task that we trace, and so is dealt with. */
bool freezer_claim_stop(Freezer *freezer, pid_t task, int status);
void freezer_thaw(Freezer *freezer);
