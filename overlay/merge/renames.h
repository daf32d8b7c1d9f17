/*
 * Finds which deleted files went on under another name, by git's measure of likeness and in git's order: equal
 * content, then a name that is unique on both sides and 75% alike, then the best pairs that are 50% alike.
 */
#pragma once

#include "overlay/change.h"

/* Git's merge.renameLimit: with more than its square in pairs left, the last of those steps is skipped. */
#define RENAME_LIMIT UINT64_C(7000)

/* Fills in `renamed_from`, `renamed_to` and `similarity`. */
int renames_detect(ChangeSet *changes, Error *error);

/* A file or link that went away, or one that appeared. */
typedef struct RenameEnd {
	const char *path;
	const Version *version;
	void *owner;
	bool exact_only; /* of a source: where it went matters too little to search for */
	struct RenameEnd *partner;
	unsigned similarity; /* in percent */
} RenameEnd;

typedef struct RenameEnds {
	RenameEnd *items;
	size_t count;
	size_t capacity;
} RenameEnds;

void rename_ends_clear(RenameEnds *ends);
/* Sorts both lists, and fills in `partner` and `similarity`. Empty files get no partner. */
int renames_match(RenameEnds *sources, RenameEnds *targets, Error *error);
