/*
 * Deletes the layers and sessions' directories that nothing holds. It runs after every publish, so it must not cost
 * the size of the history. What the history or a closed session holds stays for days, and is struck off the list of
 * suspects when it is first seen; only a survey (retention.h) puts it back. What is left on that list is checked
 * against the holders that come and go: head, open sessions, checkpoints and pins.
 */
#pragma once

#include "overlay/history.h"
#include "overlay/numbers.h"
#include "overlay/workspace.h"

/* Starts as { 0 }. */
typedef struct Holdings {
	Numbers layers;
	Numbers sessions;
} Holdings;

void holdings_clear(Holdings *holdings);
/* Adds its directory and the layers in its record. */
void holdings_add(Holdings *holdings, const Workspace *workspace);
/* Adds the checkout's layers from which any of @git_layers were made. */
void holdings_add_git_sources(Holdings *holdings, const Stack *stack, Numbers *git_layers);

/* What one collection leaves for the next. Starts as { 0 }, and is used by one thread at a time. */
typedef struct Collector {
	Holdings suspects;
	Holdings lasting; /* to be struck off */
	/* Layers, sessions and revisions up to these have been met. */
	LayerId last_layer;
	int64_t last_session;
	Revision last_revision;
	/* The rest is retention.c's. */
	bool expires; /* the next collection must carry out `expiry` first */
	HistoryExpiry expiry;
	int64_t surveyed_ms; /* 0 before the first survey */
	Revision last_measured;
	int64_t closed_bytes;
	int64_t history_bytes;
} Collector;

void collector_clear(Collector *collector);

/* Starts as { 0 }. */
typedef struct Collected {
	StringList sessions;
	size_t layers;
} Collected;

void collected_clear(Collected *collected);

/*
 * After retention_review(), under the stack's lock, and while no squash is being written. @unrecorded are in use,
 * though they have no record. All goes to the trash, for stack_empty_trash().
 */
int collect_garbage(Collector *collector, Stack *stack, const WorkspaceList *unrecorded, Collected *collected,
		    Error *error);
