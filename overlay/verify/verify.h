/* Compares what a stack's records say with what is on the disk. It changes nothing. */
#pragma once

#include "overlay/stack.h"
#include "overlay/verify/findings.h"

#define CURE_BACKUP                                                                                               \
	"put the sandbox's directory back from a backup; or save what you need with 'ephrun export' or from its " \
	"sessions/*/upper, and delete it with 'ephrun sandbox rm --force'"

/* Starts with its first four members. */
typedef struct Verification {
	const Stack *stack;
	const StackState *state;
	/* Whether a session has ever been started, and so must have its directory. */
	bool (*has_run)(const Stack *stack, int64_t workspace);
	Findings *findings;
	size_t faulty_paths;
} Verification;

/*
 * Nothing may be collected meanwhile. Without the stack's lock, what changes meanwhile can pass for damage; so what
 * is found then must be looked for again with it.
 */
void verify_stack(Verification *verification);

/* The part of that which looks into the layers, all of which are there. */
int verify_content(Verification *verification, Error *error);
