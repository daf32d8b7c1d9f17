/* The nodes that a session may be placed on: as they describe themselves, and with what we know better. */
#pragma once

#include "src/fleet/node.h"
#include "src/supervisor/request.h"

/* The name of this machine outside a fleet. */
#define NODE_ALONE "local"

typedef struct Candidates {
	NodeList nodes; /* by name; ours is among them */
	Amounts *expected; /* for each: what was placed there a moment ago, and has no record yet */
	const Node *self;
	bool in_fleet;
	Error no_microvm; /* why this machine has none, if that was wanted */
} Candidates;

void candidates_clear(Candidates *candidates);
int candidates_gather(Request *request, Isolation wanted, Candidates *candidates, Error *error);

/*
 * Sessions that start at once see the same nodes, and would all choose the same one. So from its choice until
 * candidates_forget(), a request is expected there. Choices are made under `candidates_lock`.
 */
extern pthread_mutex_t candidates_lock;
void candidates_count_expected(Candidates *candidates, const StringList *anti_affinity_keys);
void candidates_expect(const Request *request, const char *node, const Amounts *demand,
		       const StringList *anti_affinity_keys);
/* Takes the lock itself. With NULL, for all. */
void candidates_forget(const Request *request);
