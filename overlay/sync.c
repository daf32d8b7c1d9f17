#include "overlay/sync.h"

#include <fnmatch.h>

#include "overlay/apply_finish.h"
#include "overlay/branch.h"
#include "overlay/history.h"
#include "overlay/intake.h"
#include "overlay/layer.h"
#include "overlay/linking.h"
#include "overlay/marked.h"
#include "overlay/outward_links.h"
#include "overlay/past.h"
#include "overlay/rules.h"
#include "overlay/saved.h"
#include "overlay/squash.h"
#include "overlay/sync_git.h"
#include "overlay/unapplied.h"
#include "overlay/units/takeover.h"
#include "src/base/fault.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

typedef struct Sync {
	Stack *stack;
	Checkout *checkout;
	const SyncOptions *options;
	const Caller *caller;
	Error *error;
	EditList edits;
	Tree *seen; /* NULL for the snapshot */
	StackState next;
	ConflictList collisions;
	StringList held;
	char *saved;
	/* One attempt at taking the edits in. */
	Tree *incoming; /* the checkout with them */
	IgnoreRules rules; /* of that */
	ChangeSet theirs;
	Tree *head;
	MergeResult merge;
} Sync;

void sync_result_clear(SyncResult *result)
{
	changes_clear(&result->changes);
	replace_string(&result->saved, NULL);
}

static void forget_attempt(Sync *sync)
{
	changes_clear(&sync->theirs);
	merge_result_clear(&sync->merge);
	rules_close(&sync->rules);
	tree_free(TAKE_POINTER(sync->incoming));
	tree_free(TAKE_POINTER(sync->head));
}

static void sync_clear(Sync *sync)
{
	forget_attempt(sync);
	tree_free(sync->seen);
	edit_list_clear(&sync->edits);
	conflict_list_clear(&sync->collisions);
	strlist_clear(&sync->held);
	free(sync->saved);
}

static int check_branch(Sync *sync)
{
	Stack *stack = sync->stack;
	GitHead now;

	if (git_checkout_read_head(sync->checkout->path, &now, sync->error) < 0)
		return -1;
	if (branch_check_checkout(sync->checkout, &stack->state.origin, &now, "the work that waits to be applied",
				  sync->error) == 0)
		return 0;
	if (sync->error->code != ERROR_BRANCH_CHANGED || !sync->options->any_branch)
		return -1;
	/* The leave holds for this call alone, so the next must come here again. */
	sync->checkout->watcher.suspects.git = true;
	return 0;
}

/* Copies the edits, puts them on the next `seen`, and finds which of them change more than a time. */
static int read_edits(Sync *sync)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	LayerId layer;

	sync->next = sync->stack->state;
	if (intake_write(sync->stack, sync->checkout, sync->seen, sync->caller, &sync->edits, &layer, sync->error) <
		    0 ||
	    layers_push(&sync->next.seen, layer, sync->error) < 0)
		return -1;
	FAULT_POINT("sync.copied");
	if (!sync->seen || layer == 0)
		return 0;
	ARRAY_FOREACH(edit, &sync->edits)
		if (edit_is_taken_in(edit))
			strlist_add(&paths, edit->path);
	sync->incoming = stack_tree(sync->stack, &sync->next.seen, sync->error);
	return sync->incoming ? changes_between(sync->seen, sync->incoming, &paths, &sync->theirs, sync->error) : -1;
}

static int list_unapplied(void *stack, StringList *paths, Error *error)
{
	return unapplied_list_paths(stack, paths, error);
}

static int merge_edits(Sync *sync)
{
	_cleanup_(strlist_clear) StringList unapplied = { 0 };
	int many = unapplied_are_many(sync->stack, sync->error);

	sync->head = many < 0 ? NULL : stack_tree(sync->stack, &sync->next.head, sync->error);
	if (!sync->head || (!many && unapplied_list_paths(sync->stack, &unapplied, sync->error) < 0))
		return -1;
	rules_open(&sync->rules, sync->stack, sync->next.git_layer, sync->incoming, sync->caller->policy);
	const MergeInput input = {
		.base = sync->seen,
		.ours = sync->head,
		.our_paths = &unapplied,
		.list_our_paths = many ? list_unapplied : NULL,
		.source = sync->stack,
		.theirs = &sync->theirs,
		.our_label = "head",
		.their_label = LABEL_CHECKOUT,
		.take_ours = sync->options->take_head,
		.take_theirs = sync->options->take_checkout,
		.is_ignored = rules_is_ignored,
		.context = &sync->rules,
	};
	return merge_trees(&input, &sync->merge, sync->error);
}

/* Leaves out the edits that have a part in a conflict, with the removal of any directory above one. */
static int hold_back(Sync *sync)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(strlist_clear) StringList above = { 0 };
	size_t held_before = sync->held.count;

	ARRAY_FOREACH(conflict, &sync->merge.conflicts) {
		strlist_add_all(&paths, &conflict->paths);
		strlist_add_all(&paths, &conflict->causes);
		*ARRAY_PUSH(&sync->collisions) = TAKE_STRUCT(*conflict);
	}
	strlist_sort_paths(&paths);
	strlist_add_all(&above, &paths);
	strlist_add_ancestors(&above);
	ARRAY_FOREACH(edit, &sync->edits) {
		bool removes = edit->stamp.kind != VERSION_DIRECTORY && strlist_has_path(&above, edit->path);
		if (edit_is_taken_in(edit) && (removes || strlist_covers_path(&paths, edit->path))) {
			edit->fate = EDIT_DROPPED;
			strlist_add(&sync->held, edit->path);
		}
	}
	if (sync->held.count > held_before)
		return 0;
	return error_set(sync->error, ERROR_CONFLICT, "the checkout's edits collide with unapplied work at %s",
			 paths.count > 0 ? paths.items[0] : "an unknown path");
}

/* Not every project ignores its outputs, but hardly any has git track them. What editors leave about is none. */
static bool may_be_output(const Sync *sync, const Edit *edit)
{
	static const char *const droppings[] = { ".*.sw[a-p]", "*~", "#*#", ".DS_Store" };
	Error ignored;

	if (!edit_is_taken_in(edit) || edit->stamp.kind != VERSION_FILE)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(droppings); i++)
		if (fnmatch(droppings[i], path_name(edit->path), 0) == 0)
			return false;
	return !sync->rules.git || git_state_tracks(sync->rules.git, edit->path, &ignored) != 1;
}

/* Outputs were built without the unapplied sources, which must then look newer. That takes a copy of each. */
static int list_outdated_sources(Sync *sync, StringList *paths)
{
	_cleanup_(strlist_clear) StringList unapplied = { 0 };
	int64_t newest_ns = INT64_MIN;

	ARRAY_FOREACH(edit, &sync->edits)
		if (edit->stamp.mtime_ns > newest_ns && may_be_output(sync, edit))
			newest_ns = edit->stamp.mtime_ns;
	if (newest_ns == INT64_MIN)
		return 0;
	if (unapplied_list_paths(sync->stack, &unapplied, sync->error) < 0)
		return -1;
	strlist_sort_paths(&unapplied);
	const time_t newest = stamp_mtime(&(Stamp){ .mtime_ns = newest_ns }).tv_sec;
	ARRAY_FOREACH(path, &unapplied) {
		_cleanup_(version_clear) Version source = { 0 };

		if (tree_find(sync->head, *path, &source, sync->error) < 0)
			return -1;
		if (source.kind == VERSION_FILE && source.mtime.tv_sec <= newest &&
		    !rules_is_ignored(&sync->rules, *path, false))
			strlist_add(paths, *path);
	}
	return 0;
}

/* Adds what changes nothing in head but times. */
static int add_times(Sync *sync, ChangeSet *layer)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };

	ARRAY_FOREACH(edit, &sync->edits)
		if (edit_is_taken_in(edit) && !changes_find(&sync->theirs, edit->path))
			strlist_add(&paths, edit->path);
	if (list_outdated_sources(sync, &paths) < 0)
		return -1;
	strlist_sort_paths(&paths);
	ARRAY_FOREACH(path, &paths) {
		_cleanup_(version_clear) Version in_head = { 0 };
		_cleanup_(version_clear) Version in_checkout = { 0 };

		if (tree_find(sync->head, *path, &in_head, sync->error) < 0 ||
		    tree_find(sync->incoming, *path, &in_checkout, sync->error) < 0)
			return -1;
		int waits = unapplied_has_path(sync->stack, *path, sync->error);
		if (waits < 0)
			return -1;
		if (changes_find(&sync->merge.plan, *path) ||
		    (waits ? in_head.kind != VERSION_FILE : in_head.kind != in_checkout.kind))
			continue;
		if (in_head.kind != VERSION_ABSENT)
			changes_add(layer, *path, NULL, waits ? &in_head : &in_checkout);
	}
	return 0;
}

/* A file keeps its time only if it is the checkout's own, at its own path: the outputs there were made from that. */
static int time_for(Sync *sync, const Change *change, LayerTime *time)
{
	_cleanup_(version_clear) Version in_checkout = { 0 };

	if (tree_find(sync->incoming, change->path, &in_checkout, sync->error) < 0)
		return -1;
	*time = change->after.inode == in_checkout.inode && !change->after.content ? TIME_KEPT : TIME_PRESENT;
	if (change->after.mode != in_checkout.mode)
		*time = TIME_PRESENT;
	return 0;
}

static int write_merged(Sync *sync)
{
	_cleanup_(changes_clear) ChangeSet layer = { 0 };
	_cleanup_layer_ LayerWriter writer = { 0 };
	LayerId id;

	ARRAY_FOREACH(change, &sync->merge.plan)
		changes_add(&layer, change->path, NULL, &change->after);
	if (add_times(sync, &layer) < 0 || layer_begin(&writer, sync->stack, sync->head, sync->error) < 0)
		return -1;
	changes_sort(&layer);
	ARRAY_FOREACH(change, &layer) {
		LayerTime time;
		if (time_for(sync, change, &time) < 0 ||
		    layer_put(&writer, change->path, &change->after, time, sync->error) < 0)
			return -1;
	}
	return layer_commit(&writer, &id, sync->error) < 0 ? -1 : layers_push(&sync->next.head, id, sync->error);
}

/* Before the choice is recorded, since from then on any apply overwrites these. */
static int save_overruled(Sync *sync)
{
	_cleanup_(changes_clear) ChangeSet overruled = { 0 };
	_cleanup_(strlist_clear) StringList paths = { 0 };

	if (!sync->options->take_head)
		return 0;
	ARRAY_FOREACH(conflict, &sync->merge.taken)
		strlist_add_all(&paths, &conflict->paths);
	strlist_sort_paths(&paths);
	ARRAY_FOREACH(change, &sync->theirs)
		changes_add(&overruled, change->path, &change->after, NULL);
	return saved_write(sync->stack, &overruled, &paths, &sync->saved, sync->error);
}

/* Works out the next state, and leaves what that changes in head as the merge's plan. */
static int take_in(Sync *sync)
{
	for (;;) {
		if (read_edits(sync) < 0 ||
		    marked_find(sync->stack, &sync->theirs, &sync->merge.conflicts, sync->error) < 0)
			return -1;
		if (sync->merge.conflicts.count > 0) {
			if (hold_back(sync) < 0)
				return -1;
			forget_attempt(sync);
			continue;
		}
		if (!stack_has_unapplied(sync->stack)) {
			sync->next.head = sync->next.seen;
			sync->merge.plan = TAKE_STRUCT(sync->theirs);
			return 0;
		}
		if (!sync->incoming)
			return 0;
		if (merge_edits(sync) < 0)
			return -1;
		if (sync->merge.conflicts.count == 0)
			return save_overruled(sync) < 0 ? -1 : write_merged(sync);
		if (hold_back(sync) < 0)
			return -1;
		forget_attempt(sync);
	}
}

static int keep_past(Sync *sync, LayerId *id)
{
	if (!sync->rules.ignore)
		rules_open(&sync->rules, sync->stack, sync->next.git_layer, sync->incoming, sync->caller->policy);
	return past_keep(sync->stack, &sync->rules, &sync->merge.plan, id, sync->error);
}

static int record(Sync *sync)
{
	_cleanup_(unapplied_clear) Unapplied unapplied = { 0 };
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_transaction_ Transaction transaction = { 0 };
	Stack *stack = sync->stack;
	RevisionRecord revision = { .kind = sync->seen ? REVISION_SYNC : REVISION_SNAPSHOT,
				    .operation = sync->caller->operation };

	changes_list_paths(&sync->theirs, &paths);
	changes_list_paths(&sync->merge.plan, &paths);
	if (stack_has_unapplied(stack) && unapplied_revise(stack, &sync->next, &paths, &unapplied, sync->error) < 0)
		return -1;
	if (sync->merge.plan.count > 0 && keep_past(sync, &revision.layer) < 0)
		return -1;
	/* The layers are on the disk. If a power cut takes this back, the next sync finds the same edits. */
	if (transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, sync->error) < 0)
		return -1;
	ARRAY_FOREACH(edit, &sync->edits) {
		if (edit->fate != EDIT_DROPPED && stamp_store(stack, edit->path, &edit->stamp, sync->error) < 0)
			return -1;
		revision.files += !sync->seen && edit_is_taken_in(edit) && edit->stamp.kind != VERSION_DIRECTORY;
	}
	if (!sync->seen || sync->merge.plan.count > 0) {
		revision.revision = ++sync->next.revision;
		if (history_add(stack, revision, &sync->merge.plan, sync->error) < 0)
			return -1;
	}
	if (unapplied_store(stack, &unapplied, &sync->next, sync->error) < 0)
		return -1;
	return stack_commit(stack, &transaction, &sync->next, sync->error);
}

static void mention_secrets(const Sync *sync)
{
	ARRAY_FOREACH(edit, &sync->edits) {
		const char *rest = text_after(path_name(edit->path), ".env");

		if (!rest || (*rest && !text_ends_with(rest, ".local")) || edit->stamp.kind != VERSION_FILE ||
		    !edit_is_taken_in(edit) || path_has_part(edit->path, "node_modules"))
			continue;
		caller_warn(sync->caller,
			    "sessions see ignored files too, such as %s; 'exclude = %s' under [snapshot] in "
			    "the settings keeps it out",
			    edit->path, path_name(edit->path));
		return;
	}
}

static int scan(Sync *sync, Suspects *suspects)
{
	if (scan_checkout(sync->stack, sync->checkout, suspects, sync->caller, &sync->edits, sync->error) < 0)
		return -1;
	int again = takeover_begin(sync->stack, sync->checkout, &sync->edits, sync->options->take_checkout,
				   sync->caller, suspects, sync->error);
	if (again <= 0)
		return again;
	edit_list_clear(&sync->edits);
	return scan_checkout(sync->stack, sync->checkout, suspects, sync->caller, &sync->edits, sync->error);
}

static int sync_suspects(Sync *sync, Suspects *suspects)
{
	Stack *stack = sync->stack;
	Checkout *checkout = sync->checkout;

	if (stack_has_unapplied(stack) && check_branch(sync) < 0)
		return -1;
	strlist_add_all(&suspects->deep, &checkout->held);
	if (squash_if_deep(stack, sync->error) < 0 || IN_PHASE(sync->caller, "scan", scan(sync, suspects)) < 0 ||
	    (suspects->git && IN_PHASE(sync->caller, "git", sync_git(stack, checkout, sync->caller, sync->error)) < 0))
		return -1;
	FAULT_POINT("sync.scanned");
	if (stack->state.revision > 0) {
		if (sync->edits.count == 0)
			return 0;
		sync->seen = stack_tree(stack, &stack->state.seen, sync->error);
		if (!sync->seen || intake_sift(checkout, sync->seen, &sync->edits, sync->error) < 0 ||
		    takeover_sift(stack, &sync->edits, sync->error) < 0)
			return -1;
	}
	if (linking_choose(stack, checkout, sync->caller, &sync->edits, sync->error) < 0 ||
	    IN_PHASE(sync->caller, "write", take_in(sync)) < 0 || IN_PHASE(sync->caller, "commit", record(sync)) < 0)
		return -1;
	if (!sync->seen)
		mention_secrets(sync);
	outward_links_mention(checkout, &sync->edits, sync->caller);
	return 0;
}

/* The snapshot of no checkout is a revision with no layer. */
static int sync_nothing(Stack *stack, const Caller *caller, Error *error)
{
	if (stack->state.revision > 0)
		return 0;
	_cleanup_(sync_clear) Sync sync = { .stack = stack, .caller = caller, .error = error, .next = stack->state };
	return record(&sync);
}

int sync_checkout(Stack *stack, Checkout *checkout, const SyncOptions *options, const Caller *caller,
		  SyncResult *result, Error *error)
{
	PHASE(caller, "sync");

	if (!checkout->path)
		return sync_nothing(stack, caller, error);
	if (checkout_poll(checkout, caller->policy, error) < 0)
		return -1;
	checkout->watcher.suspects.everything |= options->thorough;
	if (!suspects_any(&checkout->watcher.suspects))
		return 0;
	/* An apply that a crash cut short comes first, or its half would look like the user's edits. */
	if (checkout->watcher.suspects.everything && apply_finish(stack, checkout, caller, NULL, error) < 0)
		return -1;

	_cleanup_(suspects_clear) Suspects suspects = TAKE_STRUCT(checkout->watcher.suspects);
	_cleanup_(sync_clear) Sync sync = {
		.stack = stack, .checkout = checkout, .options = options, .caller = caller, .error = error
	};
	if (sync_suspects(&sync, &suspects) < 0 || shortage_check(error) < 0) {
		checkout->watcher.suspects.everything = true;
		return -1;
	}
	const char *lack = watcher_take_complaint(&checkout->watcher);
	if (lack)
		caller_warn(caller,
			    "inotify has run out of %s, so each start looks at every file of the checkout; raise "
			    "the sysctl fs.inotify.max_user_%s to avoid that",
			    lack, lack);
	conflict_list_clear(&checkout->collisions);
	strlist_clear(&checkout->held);
	checkout->collisions = TAKE_STRUCT(sync.collisions);
	checkout->held = TAKE_STRUCT(sync.held);
	if (result) {
		result->changes = TAKE_STRUCT(sync.merge.plan);
		result->settled = sync.merge.taken.count > 0;
		result->saved = TAKE_POINTER(sync.saved);
	}
	return 0;
}
