/*
 * What a worker keeps for the next session: a depot (take.h) for each tenant of each owner, under fleet/cache, and the
 * mirrors, whose layers are links to that. All of it can be fetched again, so it is held to a budget.
 */
#pragma once

#include "src/supervisor/registry.h"

/* Starts as { 0 }. While one is open nothing is trimmed. */
typedef struct CacheUse {
	Supervisor *supervisor;
	int depot;
	uint64_t added_bytes; /* for the user to count */
} CacheUse;

int cache_use_begin(CacheUse *use, Supervisor *supervisor, const Sandbox *mirror, Error *error);
/* Has the cache trimmed, in a job, if it may be past its budget. */
void cache_use_end(CacheUse *use);

/* Deletes the mirror that has been without a session for longest, among @tenant's unless that is NULL. */
bool cache_evict_mirror(Supervisor *supervisor, const char *tenant);
