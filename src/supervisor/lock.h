/* A mutex that is held to the end of the scope. */
#pragma once

#include <pthread.h>

#include "src/base/macro.h"

static inline pthread_mutex_t *lock_take(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void lock_release(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define LOCK_NAME(line) held_##line
#define LOCK_AT(mutex, line) _cleanup_(lock_release) _unused_ pthread_mutex_t *LOCK_NAME(line) = lock_take(mutex)
#define HOLD(mutex) LOCK_AT(mutex, __LINE__)
