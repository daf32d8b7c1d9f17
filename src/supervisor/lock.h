/* A mutex that is held to the end of the scope. */
#pragma once

#include <pthread.h>

#include "src/base/clock.h"
#include "src/supervisor/jobs.h"

static inline pthread_mutex_t *lock_take(pthread_mutex_t *mutex)
{
	if (pthread_mutex_trylock(mutex) != 0)
		jobs_wait_for_lock(mutex);
	return mutex;
}

static inline void lock_release(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Waits on @condition for at most so long. */
static inline void lock_wait_ms(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t milliseconds)
{
	int64_t end_ms = monotonic_ms() + milliseconds;
	const struct timespec end = { .tv_sec = end_ms / SECOND_MS, .tv_nsec = end_ms % SECOND_MS * 1000000 };

	pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &end);
}

#define LOCK_NAME(line) held_##line
#define LOCK_AT(mutex, line) _cleanup_(lock_release) _unused_ pthread_mutex_t *LOCK_NAME(line) = lock_take(mutex)
#define HOLD(mutex) LOCK_AT(mutex, __LINE__)
