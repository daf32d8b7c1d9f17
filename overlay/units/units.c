#include "overlay/units/units.h"

#include "overlay/inflation.h"
#include "src/base/path.h"

void unit_list_clear(UnitList *units)
{
	ARRAY_FOREACH(unit, units) {
		free(unit->path);
		free(unit->lock);
	}
	free(units->items);
	*units = (UnitList){ 0 };
}

void unit_list_add(UnitList *units, const char *path, const char *lock)
{
	size_t place = 0;

	ARRAY_FOREACH(unit, units) {
		if (path_below(path, unit->path) || path_below(unit->path, path))
			return;
		place += path_compare(unit->path, path) < 0;
	}
	(void)ARRAY_PUSH(units);
	memmove(units->items + place + 1, units->items + place, (units->count - 1 - place) * sizeof(Unit));
	units->items[place] = (Unit){ xstrdup(path), xstrdup(lock) };
}

const Unit *unit_list_find(const UnitList *units, const char *path)
{
	ARRAY_FOREACH(unit, units)
		if (path_below(path, unit->path))
			return unit;
	return NULL;
}

void unit_drop_changes(const Unit *unit, ChangeSet *changes)
{
	ARRAY_FOREACH(change, changes)
		if (path_below(change->path, unit->path))
			change_clear(change);
	changes_sort(changes);
}

typedef struct Search {
	const LockKinds *kinds;
	const LockKind *kind;
	Tree *tree;
	IgnoreRules *rules;
	const char *lock;
	UnitList *units;
	Error *error;
} Search;

/* A directory with a tracked file in it does not count as ignored. */
static int look_in(const Search *search, const char *directory)
{
	_cleanup_free_ char *path = path_join(directory, search->kind->directory);
	int kind = tree_kind(search->tree, path, search->error);

	if (kind != VERSION_DIRECTORY)
		return MIN(kind, 0);
	ssize_t ignored = rules_ignore(search->rules, path, true, search->error);
	if (ignored > 0)
		unit_list_add(search->units, path, search->lock);
	return ignored < 0 ? -1 : 0;
}

static bool has_own_lock(const Search *search, const StringList *names)
{
	ARRAY_FOREACH(kind, search->kinds)
		if (text_equal(kind->directory, search->kind->directory) && strlist_has_path(names, kind->lock))
			return true;
	return false;
}

static int look_beneath(const Search *search, const char *directory, bool top)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (tree_list(search->tree, directory, &names, search->error) < 0)
		return -1;
	if (!top && has_own_lock(search, &names))
		return 0;
	if (strlist_has_path(&names, search->kind->directory) && look_in(search, directory) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child = path_join(directory, *name);
		int kind = tree_kind(search->tree, child, search->error);

		if (kind < 0)
			return -1;
		if (kind == VERSION_DIRECTORY && !text_equal(*name, search->kind->directory) &&
		    !rules_is_ignored(search->rules, child, true) && look_beneath(search, child, false) < 0)
			return -1;
	}
	return 0;
}

int units_discover(const LockKinds *kinds, Tree *tree, IgnoreRules *rules, const char *lock, UnitList *units,
		   Error *error)
{
	const char *name = path_name(lock);

	ARRAY_FOREACH(kind, kinds) {
		/* Packages bring lock files of their own. */
		if (!text_equal(kind->lock, name) || rules_is_ignored(rules, lock, false))
			continue;
		const Search search = { kinds, kind, tree, rules, lock, units, error };
		_cleanup_free_ char *directory = path_parent(lock);
		if ((kind->nested ? look_beneath(&search, directory, true) : look_in(&search, directory)) < 0)
			return -1;
	}
	return 0;
}

int unit_compare(Tree *before, Tree *after, const char *path, ChangeSet *changes, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(changes_clear) ChangeSet all = { 0 };

	strlist_add(&paths, path);
	if (tree_list_beneath(before, path, &paths, error) < 0 || tree_list_beneath(after, path, &paths, error) < 0 ||
	    changes_between(before, after, &paths, &all, error) < 0)
		return -1;
	ARRAY_FOREACH(change, &all)
		if (path_below(change->path, path))
			changes_take(changes, change);
	return 0;
}

int unit_is_changed(Tree *base, Tree *view, const Unit *unit, Error *error)
{
	_cleanup_(changes_clear) ChangeSet changes = { 0 };

	if (unit_compare(base, view, unit->path, &changes, error) < 0)
		return -1;
	ARRAY_FOREACH(change, &changes)
		if ((version_has_content(&change->before) || version_has_content(&change->after)) &&
		    !unit_path_is_cache(path_below(change->path, unit->path)))
			return 1;
	return 0;
}

static int digest_unit(Tree *tree, const Unit *unit, uint64_t *digest, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };

	if (tree_list_beneath(tree, unit->path, &paths, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &paths) {
		_cleanup_(version_clear) Version version = { 0 };

		if (tree_find(tree, *path, &version, error) < 0)
			return -1;
		const int64_t facts[] = { (int64_t)version.size, version.mtime.tv_sec, version.mtime.tv_nsec };
		if (version_has_content(&version) && !unit_path_is_cache(path_below(*path, unit->path)))
			*digest = hash_bytes(hash_text(*digest, *path), facts, sizeof(facts));
	}
	return 0;
}

int units_digest(Tree *tree, const UnitList *units, const char *lock, uint64_t *digest, Error *error)
{
	*digest = HASH_START;
	ARRAY_FOREACH(unit, units)
		if (text_equal(unit->lock, lock) && digest_unit(tree, unit, digest, error) < 0)
			return -1;
	return 0;
}

int unit_put(LayerWriter *writer, Tree *tree, const char *path, const StringList *exclude, bool link, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(changes_clear) ChangeSet files = { 0 };

	strlist_add(&paths, path);
	if (tree_list_beneath(tree, path, &paths, error) < 0)
		return -1;
	ARRAY_FOREACH(inner, &paths) {
		_cleanup_(change_clear) Change file = { .path = TAKE_POINTER(*inner) };

		if (tree_find(tree, file.path, &file.after, error) < 0)
			return -1;
		bool directory = file.after.kind == VERSION_DIRECTORY;
		if (inner > paths.items && (file.after.kind == VERSION_SPECIAL ||
					    (exclude && ignore_match_patterns(exclude, file.path, directory) > 0)))
			continue;
		file.after.immutable &= link;
		changes_take(&files, &file);
	}
	if (inflation_check_links(&files, error) < 0)
		return -1;
	ARRAY_FOREACH(file, &files)
		if (layer_put(writer, file->path, &file->after, TIME_KEPT, error) < 0 ||
		    (file == files.items && file->after.kind == VERSION_DIRECTORY &&
		     layer_make_opaque(writer, error) < 0))
			return -1;
	return 0;
}

int units_write(Stack *stack, Tree *below, Tree *tree, const UnitList *units, const StringList *exclude, LayerId *id,
		Error *error)
{
	_cleanup_layer_ LayerWriter writer = { 0 };

	if (layer_begin(&writer, stack, below, error) < 0)
		return -1;
	ARRAY_FOREACH(unit, units) {
		int kind = tree_kind(tree, unit->path, error);

		if (kind < 0 ||
		    (kind == VERSION_DIRECTORY && unit_put(&writer, tree, unit->path, exclude, true, error) < 0))
			return -1;
	}
	return layer_commit(&writer, id, error);
}

void units_mention(const UnitList *units, const Caller *caller)
{
	ARRAY_FOREACH(unit, units)
		caller_warn(caller, "%s/ goes whole with %s, and is not in the patch", unit->path, unit->lock);
}

char *units_word_install(const LockKinds *kinds, const char *lock)
{
	_cleanup_free_ char *directory = path_parent(lock);
	const char *in = *directory ? " in " : "";

	ARRAY_FOREACH(kind, kinds)
		if (kind->command && text_equal(kind->lock, path_name(lock)))
			return xasprintf("run '%s'%s%s", kind->command, in, directory);
	return xasprintf("install from %s", lock);
}
