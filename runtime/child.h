/* Starting a process without copying the caller's memory. */
#pragma once

#include <sys/types.h>

/*
 * Runs @function in a child that shares our memory, and returns once it has called exec or returned, which ends it.
 * The child starts with every signal blocked. It may make system calls, and must not allocate or take a lock.
 * @flags are more flags for clone(2); @pidfd is for CLONE_PIDFD. Fails with -1 and errno.
 */
pid_t child_start(int (*function)(void *), void *argument, int flags, int *pidfd);
