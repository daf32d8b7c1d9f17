#include "overlay/unapplied.h"

#include "overlay/units/ledger.h"
#include "src/base/path.h"

/* Up to this many paths, all are compared again at each sync. */
#define FEW 64

void unapplied_clear(Unapplied *unapplied)
{
	changes_clear(&unapplied->changes);
	strlist_clear(&unapplied->compared);
	tree_free(unapplied->seen);
	tree_free(unapplied->head);
	*unapplied = (Unapplied){ 0 };
}

int unapplied_list_paths(const Stack *stack, StringList *paths, Error *error)
{
	return db_get_strings(stack->db, "SELECT path FROM unapplied", NULL, paths, error);
}

int unapplied_has_path(const Stack *stack, const char *path, Error *error)
{
	int64_t found;

	return db_get_int(stack->db, "SELECT 1 FROM unapplied WHERE path = ?", DB_VALUES(DB_TEXT(path)), &found,
			  error) < 0
		       ? -1
		       : found != 0;
}

int unapplied_are_many(const Stack *stack, Error *error)
{
	int64_t found;

	return db_get_int(stack->db, "SELECT 1 FROM unapplied LIMIT 1 OFFSET ?", DB_VALUES(DB_INT(FEW)), &found,
			  error) < 0
		       ? -1
		       : found != 0;
}

static int compare(const Stack *stack, const StackState *state, const StringList *paths, Unapplied *unapplied,
		   Error *error)
{
	_cleanup_(strlist_clear) StringList outside = { 0 };
	_cleanup_(unit_list_clear) UnitList held = { 0 };

	if (!(unapplied->seen = stack_tree(stack, &state->seen, error)) ||
	    !(unapplied->head = stack_tree(stack, &state->head, error)))
		return -1;
	/* The checkout keeps its own dependency directories. */
	if (paths->count > 0 && ledger_list_held(stack, &held, error) < 0)
		return -1;
	ARRAY_FOREACH(path, paths) {
		const Unit *unit = unit_list_find(&held, *path);

		strlist_take(&outside, unit ? path_parent(unit->path) : xstrdup(*path));
	}
	if (changes_between(unapplied->seen, unapplied->head, &outside, &unapplied->changes, error) < 0)
		return -1;
	ARRAY_FOREACH(unit, &held)
		unit_drop_changes(unit, &unapplied->changes);
	return 0;
}

int unapplied_find(const Stack *stack, const StackState *state, const StringList *more_paths, Unapplied *unapplied,
		   Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };

	if (more_paths)
		strlist_add_all(&paths, more_paths);
	return unapplied_list_paths(stack, &paths, error) < 0 ? -1 : compare(stack, state, &paths, unapplied, error);
}

/* 1 if one of the first few paths shows that something still waits. */
static int sample_differs(const Stack *stack, const Unapplied *unapplied, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(unit_list_clear) UnitList held = { 0 };

	if (db_get_strings(stack->db, "SELECT path FROM unapplied LIMIT 8", NULL, &paths, error) < 0 ||
	    ledger_list_held(stack, &held, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &paths) {
		_cleanup_(change_clear) Change change = { 0 };

		if (unit_list_find(&held, *path))
			continue;
		if (tree_find(unapplied->seen, *path, &change.before, error) < 0 ||
		    tree_find(unapplied->head, *path, &change.after, error) < 0)
			return -1;
		int equal = version_equal(&change.before, &change.after, error);
		if (equal <= 0)
			return equal < 0 ? -1 : 1;
	}
	return 0;
}

int unapplied_revise(const Stack *stack, const StackState *state, const StringList *paths, Unapplied *unapplied,
		     Error *error)
{
	int many = unapplied_are_many(stack, error);

	if (many <= 0)
		return many < 0 ? -1 : unapplied_find(stack, state, paths, unapplied, error);
	int waits = compare(stack, state, paths, unapplied, error) < 0 ? -1 : sample_differs(stack, unapplied, error);
	if (waits != 0) {
		unapplied->partial = true;
		strlist_add_all(&unapplied->compared, paths);
		return MIN(waits, 0);
	}
	unapplied_clear(unapplied);
	return unapplied_find(stack, state, paths, unapplied, error);
}

int unapplied_add(const Stack *stack, const ChangeSet *changes, Error *error)
{
	ARRAY_FOREACH(change, changes)
		if (db_run(stack->db, "INSERT OR IGNORE INTO unapplied VALUES (?)", DB_VALUES(DB_TEXT(change->path)),
			   error) < 0)
			return -1;
	return 0;
}

int unapplied_replace(const Stack *stack, const ChangeSet *changes, StackState *state, Error *error)
{
	if (changes->count == 0) {
		state->seen = state->head;
		state->applied = state->revision;
	}
	return db_run(stack->db, "DELETE FROM unapplied", NULL, error) < 0 ? -1 : unapplied_add(stack, changes, error);
}

int unapplied_store(const Stack *stack, const Unapplied *unapplied, StackState *state, Error *error)
{
	if (!unapplied->partial)
		return unapplied_replace(stack, &unapplied->changes, state, error);
	ARRAY_FOREACH(path, &unapplied->compared)
		if (db_run(stack->db, "DELETE FROM unapplied WHERE path = ?", DB_VALUES(DB_TEXT(*path)), error) < 0)
			return -1;
	return unapplied_add(stack, &unapplied->changes, error);
}
