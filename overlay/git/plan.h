/* Decides what a git layer holds, by reading the checkout's repositories. It writes nothing. */
#pragma once

#include "overlay/git/git_layer.h"
#include "overlay/git/manifest.h"
#include "overlay/git/pool.h"

typedef enum PlanKind {
	PLAN_DIRECTORY,
	PLAN_COPY, /* of the file at `source` */
	PLAN_LOG, /* the same, without the credentials in its URLs */
	PLAN_TEXT, /* a file that holds `source` */
	PLAN_LINK, /* to `source` */
} PlanKind;

typedef struct PlanItem {
	PlanKind kind;
	char *target; /* a project path */
	char *source;
} PlanItem;

/* Starts as { 0 }. Where two items have one target, the first counts. */
typedef struct Plan {
	PlanItem *items; /* in the order in which they can be copied while git works */
	size_t count;
	size_t capacity;
	Manifest manifest;
	ObjectStores stores;
	StringList warnings;
	uint64_t digest;
	/* Set by the caller, if wanted; see git_layer_digest(). */
	void (*watch)(void *context, const char *directory);
	void *context;
} Plan;

void plan_clear(Plan *plan);
void plan_make(Plan *plan, const GitSource *source);
