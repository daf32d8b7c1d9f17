#include "overlay/change.h"

#include "src/base/path.h"

void change_clear(Change *change)
{
	free(change->path);
	free(change->renamed_from);
	free(change->renamed_to);
	version_clear(&change->before);
	version_clear(&change->after);
	*change = (Change){ 0 };
}

void changes_clear(ChangeSet *changes)
{
	ARRAY_FOREACH(change, changes)
		change_clear(change);
	free(changes->items);
	*changes = (ChangeSet){ 0 };
}

Change *changes_add(ChangeSet *changes, const char *path, const Version *before, const Version *after)
{
	/* The arguments may lie in the set itself, which is about to move. */
	Change change = { .path = xstrdup(path) };

	if (before)
		change.before = version_copy(before);
	if (after)
		change.after = version_copy(after);
	changes_take(changes, &change);
	return &changes->items[changes->count - 1];
}

void changes_take(ChangeSet *changes, Change *change)
{
	*ARRAY_PUSH(changes) = TAKE_STRUCT(*change);
}

static int compare_changes(const void *a, const void *b)
{
	return path_compare(((const Change *)a)->path, ((const Change *)b)->path);
}

void changes_sort(ChangeSet *changes)
{
	size_t kept = 0;

	ARRAY_FOREACH(change, changes)
		if (change->path)
			changes->items[kept++] = *change;
	changes->count = kept;
	array_sort(changes->items, changes->count, sizeof(Change), compare_changes);
}

Change *changes_find(const ChangeSet *changes, const char *path)
{
	const Change key = { .path = (char *)path };

	return changes->count > 0 ? bsearch(&key, changes->items, changes->count, sizeof(Change), compare_changes)
				  : NULL;
}

void changes_list_paths(const ChangeSet *changes, StringList *paths)
{
	ARRAY_FOREACH(change, changes)
		strlist_add(paths, change->path);
}

bool change_is_shown(const ChangeSet *changes, const Change *change)
{
	const Change *next = change + 1;

	if (version_has_content(&change->before) || version_has_content(&change->after) ||
	    change->before.kind == change->after.kind)
		return true;
	return next == changes->items + changes->count || !path_below(next->path, change->path);
}

/* Adds the change at @path, if there is one. 1 if only one side has a directory there. */
static int compare_path(Tree *before, Tree *after, const char *path, ChangeSet *changes, Error *error)
{
	_cleanup_(change_clear) Change change = { 0 };

	if (tree_find(before, path, &change.before, error) < 0 || tree_find(after, path, &change.after, error) < 0)
		return -1;
	int equal = version_equal(&change.before, &change.after, error);
	if (equal != 0)
		return equal < 0 ? -1 : 0;
	bool one_sided = (change.before.kind == VERSION_DIRECTORY) != (change.after.kind == VERSION_DIRECTORY);
	change.path = xstrdup(path);
	changes_take(changes, &change);
	return one_sided;
}

int changes_between(Tree *before, Tree *after, StringList *paths, ChangeSet *changes, Error *error)
{
	const char *whole = NULL;

	/* A path can differ because a directory above it does. */
	strlist_add_ancestors(paths);
	ARRAY_FOREACH(path, paths) {
		_cleanup_(strlist_clear) StringList beneath = { 0 };

		if (!**path || (whole && path_below(*path, whole)))
			continue;
		int one_sided = compare_path(before, after, *path, changes, error);
		if (one_sided < 0)
			return -1;
		if (!one_sided)
			continue;
		whole = *path;
		if (tree_list_beneath(before, whole, &beneath, error) < 0 ||
		    tree_list_beneath(after, whole, &beneath, error) < 0)
			return -1;
		ARRAY_FOREACH(inner, &beneath)
			if (compare_path(before, after, *inner, changes, error) < 0)
				return -1;
	}
	changes_sort(changes);
	return 0;
}
