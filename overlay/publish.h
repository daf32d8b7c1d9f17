/*
 * The first half of a publish: what a session offers to head, and the guards that need to ask the session. It comes
 * before the stack is locked. batch.h has the second half. The session's processes must be frozen until that is done,
 * or until the offer is sealed.
 */
#pragma once

#include "overlay/capture.h"
#include "overlay/merge/merge.h"
#include "overlay/pin.h"
#include "overlay/units/offer.h"

typedef struct PublishOptions {
	CaptureOptions capture;
	const StringList *paths; /* sorted; unless it is NULL or empty, the rest stays with the session */
	bool keep;
	bool allow_revert;
	bool any_branch;
	const char *message;
	const char *commands; /* for the history */
	/* If @reviewed is set, @verify gets it with all the session's changes, and may refuse them. */
	const char *reviewed;
	int (*verify)(const ChangeSet *changes, const char *reviewed, Error *error);
	/* If set, it may refuse what the merge would do to head. */
	int (*vet)(const ChangeSet *plan, Error *error);
} PublishOptions;

/* Starts as { 0 }. */
typedef struct Publish {
	Capture capture;
	ChangeSet left; /* what `paths` did not choose */
	bool partial; /* changes or conflicts stay with the session */
	UnitOffer dependencies;
	StringList own; /* see revert.h */
	StringList suspects; /* of a revert, which head has the last word on */
	/* Once it is sealed: the layer that holds its changes, over its base. */
	Pin pin;
	LayerId sealed;
	Tree *sealed_tree;
	/* What a refusal is about. */
	StringList reverted;
	ConflictList conflicts;
	bool outdated; /* its base has to move first (fork/lineage.h), and then it can be offered anew */
	bool unresolved; /* the conflicts are an earlier update's */
	bool in_unit; /* they are over what --include takes whole */
	bool in_lock; /* they are lock files that head changed under the session's installation */
} Publish;

void publish_clear(Publish *publish);

static inline bool publish_closes(const Publish *publish, const PublishOptions *options)
{
	return !options->keep && !publish->partial;
}

int publish_prepare(const Stack *stack, const Workspace *workspace, const PublishOptions *options, const Caller *caller,
		    Publish *publish, Error *error);
/*
 * For a session that goes on, whose merge base is about to hold its changes. If a power cut then emptied its own
 * copies, that would count as its next change.
 */
int publish_flush_session(const Stack *stack, const Workspace *workspace, const Publish *publish, Error *error);
/* Copies the dependency directories out of the session. It comes next, and needs no lock on the stack. */
int publish_seal_units(Stack *stack, Publish *publish, const Caller *caller, Error *error);
/* Copies the changes out of the session, which may then go on while they wait. Needs no lock on the stack. */
int publish_seal(Stack *stack, Publish *publish, Error *error);
