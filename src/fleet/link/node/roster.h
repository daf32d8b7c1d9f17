/*
 * What we know of each node, from the server's news and from reading its buckets; each change goes to the supervisor.
 * Silence for the time of a lease is only a reason to ask: a node is lost when the server says that its lease is gone.
 */
#pragma once

#include "src/fleet/link/node/buckets.h"

/* These three are the keeper's. After each connection: subscribes, and notes all that has to be read. */
int roster_begin(Error *error);
/* Reads one such thing, or one lease that is overdue. 1 if it did, and else 0 with the time of the next in *@due_ms. */
int roster_step(int64_t *due_ms, Error *error);
void roster_clear(void);

/* Reads from the server. For a lease, *@epoch is 0 if there is none. */
int roster_read(Bucket bucket, const char *name, int64_t *epoch, Error *error);
bool roster_is_alive(const char *name);
/* Whether it says that it has a worker's credentials. */
bool roster_is_confined(const char *name);
bool roster_has(const char *name);
