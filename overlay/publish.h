/*
 * Publish merges a session's changes into head. It writes one layer, and moves head in one durable transaction that
 * also holds the provenance, the event, and the session's new merge base; or it is refused and changes nothing.
 *
 * It comes in two halves, so that all that waits on the session happens before the stack is locked. The session's
 * processes must be frozen throughout.
 */
#pragma once

#include "overlay/capture.h"
#include "overlay/checkout.h"

typedef struct PublishOptions {
	CaptureOptions capture;
	bool keep;
	bool allow_revert;
	bool any_branch;
	const char *message;
	const char *commands; /* for the history */
} PublishOptions;

/* Starts as { 0 }. */
typedef struct Publish {
	Capture capture;
	StringList own; /* see revert.h */
	/* What a refusal is about. */
	StringList reverted;
	ConflictList conflicts;
	bool unresolved; /* the conflicts are an earlier update's */
	bool in_unit; /* they are over what --include takes whole */
} Publish;

void publish_clear(Publish *publish);

int publish_prepare(const Stack *stack, const Workspace *workspace, const PublishOptions *options, const Caller *caller,
		    Publish *publish, Error *error);
/* Under the stack's lock, after a sync. On success @workspace is as it was recorded: closed, unless `keep`. */
int publish_commit(Stack *stack, Checkout *checkout, Workspace *workspace, const PublishOptions *options,
		   const Caller *caller, Publish *publish, Error *error);
