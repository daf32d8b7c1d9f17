/*
 * Compares the files in the layers with what is recorded of them. That is the kind of each path that a publish
 * changed, and the kind and size of each path that the checkout had. No digest of content is stored.
 */
#include <inttypes.h>

#include "overlay/past.h"
#include "overlay/stamp.h"
#include "overlay/unapplied.h"
#include "overlay/units/ledger.h"
#include "overlay/verify/verify.h"
#include "src/base/path.h"

/* More than these are only counted. */
#define PATHS_NAMED_MAX 20

static const char *kind_name(int kind)
{
	static const char *const names[] = { "nothing", "a file", "a link", "a directory", "a special file" };

	return names[MIN((size_t)kind, ARRAY_SIZE(names) - 1)];
}

static bool has_room(Verification *verification)
{
	return ++verification->faulty_paths <= PATHS_NAMED_MAX;
}

static void report_version(Verification *verification, const char *tree, const char *path, const char *found,
			   const char *recorded)
{
	if (has_room(verification))
		findings_add(verification->findings, FINDING_DAMAGE, verification->stack->directory, "layers",
			     CURE_BACKUP, "%s has %s at %s, where the records say %s", tree, found, path, recorded);
}

static int check_stamp(Verification *verification, Tree *seen, const char *path, const Stamp *stamp, Error *error)
{
	_cleanup_(version_clear) Version version = { 0 };

	if (tree_find(seen, path, &version, error) < 0)
		return -1;
	if (version.kind != stamp->kind) {
		report_version(verification, "the snapshot", path, kind_name(version.kind), kind_name(stamp->kind));
	} else if (stamp->kind == VERSION_FILE && stamp->trust != STAMP_LINKED && version.size != stamp->size &&
		   (stamp->trust == STAMP_SURE || version.size == 0)) {
		_cleanup_free_ char *found = xasprintf("%" PRIu64 " bytes", version.size);
		_cleanup_free_ char *recorded = xasprintf("%" PRIu64, stamp->size);

		report_version(verification, "the snapshot", path, found, recorded);
	}
	return 0;
}

/* Within a dependency directory of head's own, the stamps are of the checkout's. */
static int check_stamps(Verification *verification, Tree *seen, const UnitList *held, Error *error)
{
	_cleanup_(strlist_clear) StringList directories = { 0 };

	strlist_add(&directories, "");
	for (size_t i = 0; i < directories.count; i++) {
		_cleanup_(stamp_list_clear) StampList stamps = { 0 };

		if (stamp_load_directory(verification->stack, directories.items[i], &stamps, error) < 0)
			return -1;
		ARRAY_FOREACH(entry, &stamps) {
			_cleanup_free_ char *path = path_join(directories.items[i], entry->path);

			if (unit_list_find(held, path))
				continue;
			if (check_stamp(verification, seen, path, &entry->stamp, error) < 0)
				return -1;
			if (entry->stamp.kind == VERSION_DIRECTORY)
				strlist_add(&directories, path);
		}
	}
	return 0;
}

static int check_unapplied(Verification *verification, Tree *head, const UnitList *held, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };

	if (unapplied_list_paths(verification->stack, &paths, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &paths) {
		_cleanup_(change_record_clear) ChangeRecord last = { 0 };
		int found = history_find_change(verification->stack, *path, 1, verification->state->revision, false,
						&last, error);
		int kind = found < 0 ? -1 : tree_kind(head, *path, error);

		if (kind < 0)
			return -1;
		if (found && kind != (int)last.after && !unit_list_find(held, *path))
			report_version(verification, "head", *path, kind_name(kind), kind_name(last.after));
	}
	return 0;
}

static int check_change(Verification *verification, Past *past, const ChangeRecord *record, Error *error)
{
	_cleanup_(version_clear) Version before = { 0 };
	_cleanup_(version_clear) Version after = { 0 };
	int has_before = past_before(past, record, &before, error);
	int has_after = has_before < 0 ? -1 : past_after(past, record, &after, error);

	if (has_after < 0)
		return -1;
	if ((!has_before || !has_after) && has_room(verification))
		findings_add(verification->findings, FINDING_DAMAGE, verification->stack->directory,
			     layer_path(record->layer).text,
			     "put it back from a backup; else that revision cannot be shown or undone",
			     "revision %" PRId64 " has lost the %s version of %s", record->revision,
			     has_after ? "former" : "new", record->path);
	return 0;
}

/* What a sync replaced is kept only as far as that is cheap, so only publishes are looked at. */
static int check_history(Verification *verification, Past *past, Error *error)
{
	_cleanup_(strlist_clear) StringList revisions = { 0 };

	if (db_get_strings(verification->stack->db,
			   "SELECT revision FROM revisions WHERE layer IS NOT NULL AND kind = '" REVISION_PUBLISH "'",
			   NULL, &revisions, error) < 0)
		return -1;
	ARRAY_FOREACH(revision, &revisions) {
		_cleanup_(change_record_list_clear) ChangeRecordList records = { 0 };

		if (history_list_changes(verification->stack, strtoll(*revision, NULL, 10), &records, error) < 0)
			return -1;
		ARRAY_FOREACH(record, &records)
			if (check_change(verification, past, record, error) < 0)
				return -1;
		past_forget(past);
	}
	return 0;
}

int verify_content(Verification *verification, Error *error)
{
	const Stack *stack = verification->stack;
	const StackState *state = verification->state;
	_cleanup_(unit_list_clear) UnitList held = { 0 };
	_cleanup_(past_clear) Past past = {
		.stack = stack,
		.revision = state->revision,
		.head = stack_tree(stack, &state->head, error),
	};
	_cleanup_tree_ Tree *seen = past.head ? stack_tree(stack, &state->seen, error) : NULL;

	if (!seen || ledger_list_held(stack, &held, error) < 0 ||
	    check_unapplied(verification, past.head, &held, error) < 0 ||
	    check_stamps(verification, seen, &held, error) < 0 || check_history(verification, &past, error) < 0)
		return -1;
	if (verification->faulty_paths > PATHS_NAMED_MAX)
		findings_add(verification->findings, FINDING_DAMAGE, stack->directory, "layers", CURE_BACKUP,
			     "%zu more paths are not as recorded", verification->faulty_paths - PATHS_NAMED_MAX);
	return 0;
}
