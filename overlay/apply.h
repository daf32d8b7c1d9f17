/* Apply writes head's changes to the checkout: all of them, or none if one collides. Git's files are not touched. */
#pragma once

#include "overlay/sync.h"
#include "overlay/unapplied.h"

typedef struct ApplyOptions {
	SyncOptions sync;
	bool dry_run;
} ApplyOptions;

/* Starts as { 0 }. */
typedef struct ApplyResult {
	Unapplied written;
	char *saved; /* see saved.h */
	ConflictList obstacles; /* with ERROR_CONFLICT, besides the checkout's collisions: what a sync cannot see */
} ApplyResult;

void apply_result_clear(ApplyResult *result);
int apply_head(Stack *stack, Checkout *checkout, const ApplyOptions *options, const Caller *caller, ApplyResult *result,
	       Error *error);
