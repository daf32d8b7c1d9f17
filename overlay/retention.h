/*
 * How long closed sessions and the history are kept. Each is measured once, when it is new. A survey of them all is
 * made only when some may be due to go, and needs no lock on the stack.
 */
#pragma once

#include "overlay/collect.h"

typedef struct Retention {
	const Policy *policy;
	int64_t closed_before_ms; /* sessions closed until then go, and later ones as the budget needs */
	bool thorough; /* survey in any case */
	/* Whether a closed one stays, whatever its age and outside the budget. May be NULL. */
	bool (*spares)(const Stack *stack, const Workspace *workspace);
} Retention;

/* Forgets the closed sessions that are due, and readies @collector. None may be restored meanwhile. 1 if it surveyed.
 */
int retention_review(Collector *collector, Stack *stack, const Retention *retention, Collected *collected,
		     Error *error);
