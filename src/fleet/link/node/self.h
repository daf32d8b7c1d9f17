/* What all of ephrun-node shares. The main thread polls the sockets, and the keeper's talks to the server. */
#pragma once

#include <pthread.h>
#include <unistd.h>

#include "src/fleet/link/protocol.h"

#define CONTROL STDIN_FILENO

typedef struct Self {
	Json *settings; /* the message `join` */
	const char *name;
	int64_t run; /* tells this process from others that have had the name */
	TrafficCounters *traffic;
	_Atomic int64_t lease_ms; /* the fleet's, as last read */
} Self;

extern Self self;

/* Positive, random, and exact in any reader of JSON. */
int64_t random_number(void);

static inline void unlock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define LOCKED(mutex) _cleanup_(unlock) _unused_ pthread_mutex_t *held = (pthread_mutex_lock(mutex), (mutex))
