/*
 * Hears of every rename in the session through seccomp, and holds back those that overlayfs would refuse until a
 * worker has rebuilt the directory (rebuild.h). The call itself is always left to the kernel, with the caller's own
 * rights, so nothing is gained by changing a path after we have read it.
 */
#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include "runtime/init/loop.h"

typedef struct Renamer {
	struct seccomp_notif *items; /* held back; the worker serves the first */
	size_t count;
	size_t capacity;
	int listener; /* or -1 */
	int session; /* its directory; borrowed */
	bool durable;
	bool resuming; /* the worker serves renamer_resume(), and new commands wait for it */
	pid_t worker; /* or 0 */
	unsigned attempts; /* for the first call */
} Renamer;

/* Takes over @listener. */
void renamer_init(Renamer *renamer, int listener, int session, bool durable);
void renamer_watch(Renamer *renamer, Loop *loop);
/* Tries again to finish a rebuild that a failing disk has cut short, if there is one. */
void renamer_resume(Renamer *renamer);
/* Whether what waitpid() said is about the worker, and so is dealt with. */
bool renamer_claim_child(Renamer *renamer, pid_t pid, int status);
