/*
 * Writes changes into a live directory, the checkout or a session's view, so that a crash loses nothing.
 *
 * First each new file is staged beside its place under a temporary name; if that fails, nothing has changed. Then the
 * journal is marked ready, and from there the delivery is always finished, if need be by the next supervisor: each
 * file moves into place by rename. A path that someone has changed since the plan was made is left as it is.
 */
#pragma once

#include "overlay/change.h"
#include "overlay/stack.h"

#define DELIVERY_TO_CHECKOUT 0 /* else the owner is a workspace's id */

/*
 * Stages @changes beneath @root. Each `before` must give the kind, size and mtime of what is there now. The files at
 * @keep_times (sorted, or NULL) keep their mtimes, and the rest get the present.
 */
int delivery_stage(const Stack *stack, int64_t owner, int root, const ChangeSet *changes, const StringList *keep_times,
		   Error *error);
/* Within a durable transaction. */
int delivery_mark_ready(const Stack *stack, int64_t owner, Error *error);

/* Starts as { 0 }. */
typedef struct Delivered {
	StringList done;
	StringList missed;
	Error first_miss; /* why */
} Delivered;

void delivered_clear(Delivered *delivered);

/*
 * Carries out the owner's delivery and returns 1; delivery_forget() must follow. If there is none that is ready,
 * takes away what was staged and returns 0. With @keep_missed, a file that could not take its place stays beside it,
 * as PATH~head.
 */
int delivery_finish(const Stack *stack, int64_t owner, int root, bool keep_missed, Delivered *delivered, Error *error);
int delivery_forget(const Stack *stack, int64_t owner, Error *error);
/* 1 if the owner has a journal. */
int delivery_is_open(const Stack *stack, int64_t owner, Error *error);
/* Appends, as text, each owner that has one. */
int delivery_list_owners(const Stack *stack, StringList *owners, Error *error);
