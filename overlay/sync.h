/*
 * Sync takes the checkout's edits into head; the first one is the snapshot. The checkout is one more writer, whose
 * merge base is what was last seen there. An edit that collides with unapplied work stays out, and is listed in the
 * checkout's `collisions`.
 */
#pragma once

#include "overlay/checkout.h"

typedef struct SyncOptions {
	bool thorough; /* look at every file, whatever inotify says */
	bool any_branch;
	/* Sorted, or NULL: collisions at these paths go to that side. */
	const StringList *take_head;
	const StringList *take_checkout;
} SyncOptions;

/* Starts as { 0 }. */
typedef struct SyncResult {
	ChangeSet changes; /* to head; only their paths and kinds can be used */
	bool settled; /* a collision went to one side */
	char *saved; /* where the checkout's side is, if head was taken; see saved.h */
} SyncResult;

void sync_result_clear(SyncResult *result);

/*
 * @result may be NULL. While work waits to be applied and the checkout is on a branch that it does not belong to,
 * nothing is taken in, and the error is ERROR_BRANCH_CHANGED.
 */
int sync_checkout(Stack *stack, Checkout *checkout, const SyncOptions *options, const Caller *caller,
		  SyncResult *result, Error *error);
