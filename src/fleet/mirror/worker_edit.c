/* Makes an owner's edits in a twin, through its mount and by the journal that an update uses. */
#include "src/fleet/mirror/worker.h"

#include "overlay/delivery.h"
#include "src/base/path.h"
#include "src/fleet/mirror/cache.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/mirror/take.h"

static Version version_of(const Entry *entry, int depot)
{
	static const VersionKind kinds[ENTRY_KIND_COUNT] = {
		[ENTRY_FILE] = VERSION_FILE,	       [ENTRY_LINK] = VERSION_LINK,
		[ENTRY_DIRECTORY] = VERSION_DIRECTORY, [ENTRY_OPAQUE] = VERSION_DIRECTORY,
		[ENTRY_FIFO] = VERSION_SPECIAL,	       [ENTRY_SOCKET] = VERSION_SPECIAL,
	};
	Version version = { kinds[entry->kind], entry->mode, entry->size, entry->mtime, .root = depot };

	if (entry->kind == ENTRY_FILE)
		version.path = xstrdup(digest_format(&entry->digest).text);
	if (entry->kind == ENTRY_LINK) {
		version.content = xstrdup(entry->target);
		version.size = strlen(entry->target);
	}
	return version;
}

/* By an earlier try, whose answer was lost. */
static bool is_done(int project, const Change *change)
{
	const Version *after = &change->after;
	struct stat status;

	if (stat_beneath(project, change->path, &status) < 0)
		return errno == ENOENT && after->kind == VERSION_ABSENT;
	if (version_kind_of(status.st_mode) != after->kind || (status.st_mode & ACCESSPERMS) != after->mode)
		return false;
	if (after->kind == VERSION_DIRECTORY)
		return true;
	_cleanup_(version_clear) Version now = version_from_stat(&status, project, change->path);
	Error unknown;
	return now.mtime.tv_sec == after->mtime.tv_sec && now.mtime.tv_nsec == after->mtime.tv_nsec &&
	       version_same_content(&now, after, &unknown) > 0;
}

/* @changes has all that come before @path. */
static bool has_parent(int project, const ChangeSet *changes, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	const Change *above = changes_find(changes, parent);
	struct stat status;

	if (above && above->before.kind != VERSION_DIRECTORY)
		return above->after.kind == VERSION_DIRECTORY;
	return !*parent || (stat_beneath(project, parent, &status) == 0 && S_ISDIR(status.st_mode));
}

static void plan(int project, int depot, const EntryList *edits, ChangeSet *changes, StringList *missed)
{
	for (const Entry *edit = edits->items; edit && edit < edits->items + edits->count; edit += 2) {
		_cleanup_(change_clear) Change change = { xstrdup(edit->name), version_of(edit, depot),
							  .after = version_of(edit + 1, depot) };

		if (change.after.kind == VERSION_SPECIAL)
			change.after = (Version){ 0 };
		if (is_done(project, &change))
			continue;
		if (has_parent(project, changes, change.path))
			changes_take(changes, &change);
		else
			strlist_add(missed, change.path);
	}
}

static int deliver(const Session *twin, int project, const ChangeSet *changes, StringList *missed, Error *error)
{
	_cleanup_(delivered_clear) Delivered delivered = { 0 };
	_cleanup_(strlist_clear) StringList paths = { 0 };
	const Stack *stack = twin->sandbox->stack;

	changes_list_paths(changes, &paths);
	if (delivery_stage(stack, twin->id, project, changes, &paths, error) < 0 ||
	    delivery_mark_ready(stack, twin->id, error) < 0 || db_sync(stack->db, error) < 0 ||
	    delivery_finish(stack, twin->id, project, true, &delivered, error) < 0)
		return -1;
	strlist_add_all(missed, &delivered.missed);
	return delivery_forget(stack, twin->id, error);
}

static int edit_twin(Session *twin, int depot, const EntryList *edits, StringList *missed, Error *error)
{
	_cleanup_(request_freep) Request *request = request_new_internal(twin->sandbox, NULL, NULL);
	_cleanup_(changes_clear) ChangeSet changes = { 0 };

	if (request_load_settings(request, error) < 0 || session_start(request, twin, error) < 0)
		return -1;
	_cleanup_close_ int project = runtime_open_project(twin->runtime, error);
	if (project < 0)
		return -1;
	plan(project, depot, edits, &changes, missed);
	twin->sound = false;
	if (changes.count > 0 && deliver(twin, project, &changes, missed, error) < 0)
		return -1;
	twin->sound = true;
	return 0;
}

int worker_edit(LinkRequest *call, Error *error)
{
	_cleanup_(session_unrefp) Session *found = mirror_find_twin(call->supervisor, call->node, call->params, error);
	_cleanup_(cache_use_end) CacheUse use = { 0 };
	_cleanup_(strlist_clear) StringList missed = { 0 };
	_cleanup_(entry_list_clear) EntryList edits = { 0 };
	Digest digest;
	Error unknown;

	if (!found || cache_use_begin(&use, call->supervisor, found->sandbox, error) < 0)
		return -1;
	if (!digest_parse(json_get_string(call->params, "edits"), &digest))
		return refuse_peer(error, "edits without a digest");
	_cleanup_session_ Session *twin = worker_acquire(call, error);
	if (!twin)
		return -1;
	_cleanup_tree_ Tree *view = workspace_view(twin->sandbox->stack, &twin->workspace, &unknown);
	_cleanup_(wire_clear) Wire wire = { .fd = call->stream };
	_cleanup_(taker_clear) Taker taker = { &wire, use.depot, view, SIZE_MAX, .most_bytes = UINT64_MAX };
	if (view)
		tree_show_git(view);
	int result = take_edits(&taker, &digest, &edits, error) < 0 ? -1 : take_files(&taker, error);
	use.added_bytes = taker.bytes;
	if (result < 0 || edit_twin(twin, use.depot, &edits, &missed, error) < 0)
		return -1;
	json_set(call->result, "missed", json_new_strings(&missed));
	return 0;
}
