/* Sends a twin what has been changed in its record, as by an update or a rollback. */
#include "overlay/delivery.h"
#include "overlay/fork/seal.h"
#include "overlay/pin.h"
#include "overlay/unresolved.h"
#include "src/base/path.h"
#include "src/fleet/mirror/entry.h"
#include "src/fleet/mirror/give.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/mirror/owner.h"

Tree *record_view(const Record *record, const LayerList *sealed, bool with_upper, Error *error)
{
	Workspace workspace = *record->workspace;

	workspace.sealed = *sealed;
	workspace.closure = with_upper ? CLOSED_NOT : CLOSED_STILL;
	if (layers_push(&workspace.mounted, workspace.git_layer, error) < 0)
		return NULL;
	Tree *tree = workspace_view(record->sandbox->stack, &workspace, error);
	if (tree)
		tree_show_git(tree);
	return tree;
}

static size_t count_shared(const LayerList *a, const LayerList *b)
{
	size_t count = 0;

	while (count < MIN(a->count, b->count) && a->items[a->count - 1 - count] == b->items[b->count - 1 - count])
		count++;
	return count;
}

/* A file that was only touched counts too, or `make` would not see what an update meant it to. */
static int add_touched(Tree *before, Tree *after, const StringList *paths, ChangeSet *changes, Error *error)
{
	_cleanup_(changes_clear) ChangeSet touched = { 0 };

	ARRAY_FOREACH(path, paths) {
		_cleanup_(change_clear) Change change = { .path = xstrdup(*path) };

		if (changes_find(changes, *path))
			continue;
		if (tree_find(before, *path, &change.before, error) < 0 ||
		    tree_find(after, *path, &change.after, error) < 0)
			return -1;
		if (change.after.kind == VERSION_FILE && (change.before.mtime.tv_sec != change.after.mtime.tv_sec ||
							  change.before.mtime.tv_nsec != change.after.mtime.tv_nsec))
			changes_take(&touched, &change);
	}
	ARRAY_FOREACH(change, &touched)
		changes_take(changes, change);
	changes_sort(changes);
	return 0;
}

static int find_changes(const Record *record, Tree *before, Tree *after, ChangeSet *changes, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(strlist_clear) StringList opaque = { 0 };
	const LayerList *sealed = &record->workspace->sealed;
	size_t shared = count_shared(sealed, &record->bond.agreed);

	if (tree_list_top(before, record->bond.agreed.count - shared, &paths, &opaque, error) < 0 ||
	    tree_list_top(after, 1 + sealed->count - shared, &paths, &opaque, error) < 0)
		return -1;
	strlist_sort_paths(&opaque);
	ARRAY_FOREACH(path, &opaque)
		if (tree_list_beneath(before, *path, &paths, error) < 0 ||
		    tree_list_beneath(after, *path, &paths, error) < 0)
			return -1;
	return changes_between(before, after, &paths, changes, error) < 0
		       ? -1
		       : add_touched(before, after, &paths, changes, error);
}

/* Without a @stock, a file is not on offer. */
static int write_version(Buffer *edits, const char *path, const Version *version, Stock *stock, Error *error)
{
	static const EntryKind kinds[] = { [VERSION_FILE] = ENTRY_FILE,
					   [VERSION_LINK] = ENTRY_LINK,
					   [VERSION_DIRECTORY] = ENTRY_DIRECTORY,
					   [VERSION_SPECIAL] = ENTRY_FIFO };
	Entry entry = { path, kinds[version->kind], version->mode & ACCESSPERMS, version->mtime,
			.size = version->size };
	_cleanup_(buffer_clear) Buffer target = { 0 };

	if (version->kind == VERSION_LINK && version_read(version, TREE_PATH_MAX, &target, error) < 0)
		return -1;
	if (version->kind == VERSION_FILE && stock && stock_add_file(stock, version, &entry.digest, error) < 0)
		return -1;
	entry.target = buffer_text(&target);
	entry_write(edits, &entry);
	return 0;
}

static int send_changes(const Record *record, const ChangeSet *changes, StringList *missed, Error *error)
{
	_cleanup_(stock_clear)
		Stock stock = { .memo = memo_open(record->sandbox->supervisor->instance.state_directory) };
	_cleanup_(exchange_clear) Exchange exchange = { 0 };
	_cleanup_(buffer_clear) Buffer edits = { 0 };
	_cleanup_json_ Json *params = record_params(record);

	ARRAY_FOREACH(change, changes)
		if (write_version(&edits, change->path, &change->before, NULL, error) < 0 ||
		    write_version(&edits, change->path, &change->after, &stock, error) < 0)
			return -1;
	const Digest digest = stock_add_bytes(&stock, &edits);
	json_set_string(params, "edits", digest_format(&digest).text);
	if (exchange_begin(&exchange, record, "mirror.edit", params, error) < 0)
		return -1;
	_cleanup_json_ Json *answer = exchange_finish(&exchange, give_all(&exchange.wire, &stock, error), error);
	JSON_FOREACH(path, json_get(answer, "missed"))
		if (path->type == JSON_STRING && changes_find(changes, path->string) &&
		    !path_has_part(path->string, ".git"))
			strlist_add(missed, path->string);
	strlist_sort_paths(missed);
	return answer ? 0 : -1;
}

/* The base says that the session has these, so without a conflict its publish would undo head's change. */
static int note_misses(Record *record, const StringList *missed, const Caller *caller, Error *error)
{
	_cleanup_(conflict_list_clear) ConflictList conflicts = { 0 };

	if (missed->count == 0)
		return 0;
	ARRAY_FOREACH(path, missed)
		conflict_list_add(&conflicts, *path, CONFLICT_INTERRUPTED);
	if (caller)
		caller_warn(caller, "%s changed %s%s just as it was to be written; 'ephrun conflicts %s' shows that",
			    record->workspace->name, missed->items[0], missed->count > 1 ? " and more" : "",
			    record->workspace->name);
	record->bond.has_misses = true;
	return unresolved_add(record->sandbox->stack, record->workspace, &conflicts, error);
}

/* The upper directory may still be mounted, so it is copied rather than sealed. The view stays the same. */
static int agree(Record *record, bool has_upper, Error *error)
{
	_cleanup_(pin_release) Pin pin = { 0 };
	Stack *stack = record->sandbox->stack;
	Workspace next = *record->workspace;

	pin_take(&pin, stack, NULL);
	if (has_upper && (seal_by_copy(stack, &next, &next.sealed, error) < 0 ||
			  seal_make_durable(stack, next.sealed.items[0], error) < 0))
		return -1;
	next.disk_bytes = -1;
	record->bond.agreed = next.sealed;
	record->bond.picture = (DigestText){ 0 };
	return record_commit(record, &next, error) < 0 ? -1 : db_sync(stack->db, error);
}

/* No command runs before the changes are there, so none can make room for them. */
static int explain_failure(const Record *record, Error *error)
{
	const char *name = record->workspace->name;
	const char *node = record->bond.node;

	if (error->code == ERROR_LIMIT || error->code == ERROR_NO_SPACE)
		error_hint(error, "make room on the disk of %s, or go on here: ephrun node recover %s %s --force", node,
			   node, name);
	return error_context(error, "cannot send the changes in %s to the node %s", name, node);
}

int record_send(Record *record, const Caller *caller, Error *error)
{
	const LayerList *sealed = &record->workspace->sealed;
	int has_upper = seal_is_due(record->sandbox->stack, record->workspace, error);
	bool has_moved = !layers_equal(sealed, &record->bond.agreed);

	if (has_upper < 0 || (!has_upper && !has_moved))
		return has_upper;
	_cleanup_tree_ Tree *before = record_view(record, &record->bond.agreed, false, error);
	_cleanup_tree_ Tree *after = before ? record_view(record, sealed, true, error) : NULL;
	_cleanup_(changes_clear) ChangeSet changes = { 0 };
	_cleanup_(strlist_clear) StringList missed = { 0 };
	if (!after || find_changes(record, before, after, &changes, error) < 0 ||
	    (changes.count > 0 && send_changes(record, &changes, &missed, error) < 0))
		return explain_failure(record, error);
	if (changes.count == 0 && !has_moved)
		return 0;
	return note_misses(record, &missed, caller, error) < 0 ? -1 : agree(record, has_upper, error);
}

int mirror_send(Session *record, const Caller *caller, Error *error)
{
	Record bonded;
	int found = record->ticket ? 0 : record_of(record, &bonded, error);

	if (found <= 0)
		return found;
	/* Half of an update is not sent. Whoever finishes it sends it all. */
	int unfinished = delivery_is_open(record->sandbox->stack, record->id, error);
	return unfinished ? MIN(unfinished, 0) : record_send(&bonded, caller, error);
}
