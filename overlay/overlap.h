/*
 * Where a session's changes meet another's, or head's, and whether a merge would stop there. It is a forecast: it
 * reads sessions that are running, and needs no lock, so any of these may fail for a file or a layer that has gone.
 */
#pragma once

#include "overlay/capture.h"
#include "overlay/merge/merge.h"

/* A session's changes, without a look into its ignored directories. Starts as { 0 }. */
typedef struct Footprint {
	Workspace workspace;
	const Policy *policy;
	Capture capture;
	StringList paths; /* sorted: of the files and links that it changed */
} Footprint;

/* 0 if the session has no record. */
int footprint_take(const Stack *stack, int64_t workspace, const Policy *policy, Footprint *footprint, Error *error);
/* Also 0 if it has plainly written nothing. */
int footprint_take_if_any(const Stack *stack, int64_t workspace, const Policy *policy, Footprint *footprint,
			  Error *error);
void footprint_clear(Footprint *footprint);

typedef struct Overlap {
	char *path;
	bool collides;
	Conflict conflict; /* its hunks, where they are known */
} Overlap;

typedef struct OverlapList {
	Overlap *items;
	size_t count;
	size_t capacity;
} OverlapList;

void overlap_list_clear(OverlapList *overlaps);

/* Both append, in path order. */
int overlap_with_head(const Stack *stack, Footprint *own, Revision revision, const LayerList *head,
		      OverlapList *overlaps, Error *error);
int overlap_with_session(const Stack *stack, Footprint *own, Footprint *other, OverlapList *overlaps, Error *error);
