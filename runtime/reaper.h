/*
 * One thread that waits for inits to die, so that no caller has to. It reaps those that are our children, and only
 * then unlocks the session's directory: a dying init closes its descriptors well before its mounts are gone.
 */
#pragma once

#include <sys/types.h>

#include "src/base/error.h"

/* Keeps copies of @pidfd and of the locked @directory until that process is dead. */
int reaper_watch(pid_t pid, int pidfd, int directory, Error *error);
bool reaper_is_watching(pid_t pid);
/* Kills a watched process unless it is dead within @delay_ms. */
void reaper_kill_later(pid_t pid, int64_t delay_ms);

/* These two do nothing to a process that is gone, or to another that has its number by now. */
void pidfd_kill(int pidfd);
void pidfd_reap(int pidfd);
