/*
 * A still is a session as it once was: a workspace that is CLOSED_STILL, with all its files in sealed layers. A
 * checkpoint gives one a label. Whatever writes these records does so within a transaction, under the stack's lock.
 */
#pragma once

#include "overlay/rules.h"
#include "overlay/workspace.h"

/* Makes @to's open conflicts and revert marks those of @from. */
int still_copy_notes(const Stack *stack, int64_t from, int64_t to, Error *error);
/* Deletes the stills that no checkpoint is and nothing descends from. */
void still_collect(const Stack *stack);

typedef struct Checkpoint {
	char label[80];
	int64_t still;
	int64_t created_ms;
	Revision base_revision;
	bool automatic; /* a rollback made it */
} Checkpoint;

typedef struct CheckpointList {
	Checkpoint *items;
	size_t count;
	size_t capacity;
} CheckpointList;

void checkpoint_list_clear(CheckpointList *checkpoints);
/* Oldest first. */
int checkpoint_load_all(const Stack *stack, int64_t workspace, CheckpointList *checkpoints, Error *error);
/* With no @label, the last that is not automatic. NULL if there is none. */
const Checkpoint *checkpoint_find(const CheckpointList *checkpoints, const char *label);
/* @still still has the id of the session that it was taken of. */
int checkpoint_add(Stack *stack, const Workspace *still, const char *label, bool automatic, Error *error);
/* The checkpoints that are just as @still get its new fork @point too, so that a rollback to one keeps that. */
int checkpoint_note_fork(const Stack *stack, const Workspace *still, int64_t point, Error *error);
int checkpoint_delete(const Stack *stack, const Checkpoint *checkpoint, Error *error);

/*
 * Gives in @next what a session that is as @now becomes by going back to @target, with the @changes that this makes to
 * all but ignored files. Only their paths and kinds can be used. It records nothing, and needs a pin.
 */
int checkpoint_plan_rollback(Stack *stack, const Workspace *now, const Workspace *target, const Policy *policy,
			     Workspace *next, ChangeSet *changes, Error *error);
