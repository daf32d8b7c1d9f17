/*
 * The difference between two trees, path by path, in path_compare() order.
 *
 * A set that is to be written onto a tree is complete: a directory that goes away is followed by all that was beneath
 * it, and the parent of each new path is either in that tree or made by the set.
 */
#pragma once

#include "overlay/tree.h"

typedef struct Change {
	char *path;
	Version before;
	Version after;
	/* renames_detect() joins an addition to a deletion: each then names the other's path. */
	char *renamed_from;
	char *renamed_to;
	unsigned similarity; /* of a rename, in percent */
} Change;

typedef struct ChangeSet {
	Change *items;
	size_t count;
	size_t capacity;
} ChangeSet;

void change_clear(Change *change);
void changes_clear(ChangeSet *changes);
/* Copies all three; NULL is an absent version. The pointer is good until the next addition. */
Change *changes_add(ChangeSet *changes, const char *path, const Version *before, const Version *after);
/* Moves @change to the end of @changes, and leaves it empty. */
void changes_take(ChangeSet *changes, Change *change);
/* Puts the set in order, and drops the items that changes_take() or change_clear() emptied. */
void changes_sort(ChangeSet *changes);
Change *changes_find(const ChangeSet *changes, const char *path);
void changes_list_paths(const ChangeSet *changes, StringList *paths);

/* Whether people should be shown the change: a directory is, only if no change beneath it already tells of it. */
bool change_is_shown(const ChangeSet *changes, const Change *change);

/*
 * Finds how @after differs from @before, given the @paths at which they may. Beneath a directory that one side lacks,
 * it looks at everything. It sorts @paths, and may add to them.
 */
int changes_between(Tree *before, Tree *after, StringList *paths, ChangeSet *changes, Error *error);
