#include "overlay/update.h"

#include "overlay/branch.h"
#include "overlay/delivery.h"
#include "overlay/history.h"
#include "overlay/last_update.h"
#include "overlay/layer.h"
#include "overlay/merge/renames.h"
#include "overlay/revert.h"
#include "overlay/saved.h"
#include "overlay/unapplied.h"
#include "overlay/units/refresh.h"
#include "overlay/unresolved.h"
#include "src/base/clock.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"

typedef struct Update {
	Stack *stack;
	Capture *capture;
	const UpdateOptions *options;
	const Caller *caller;
	UpdateResult *result;
	Error *error;
	Workspace workspace; /* as it will be */
	Tree *source; /* head, or the side that is taken */
	ChangeSet plan;
	StringList ignored; /* paths that head has changed, and that git ignores */
	StringList merged; /* paths that both sides changed, without a conflict */
	Refresh refresh; /* of dependency directories */
	bool took_unit; /* --take settled an ignored unit that both sides changed */
	LastUpdate last; /* it has paths if this one merges anything */
} Update;

void update_result_clear(UpdateResult *result)
{
	changes_clear(&result->changes);
	conflict_list_clear(&result->conflicts);
	replace_string(&result->saved, NULL);
}

static void update_clear(Update *update)
{
	changes_clear(&update->plan);
	strlist_clear(&update->ignored);
	strlist_clear(&update->merged);
	last_update_clear(&update->last);
	refresh_clear(&update->refresh);
	tree_free(update->source);
}

static void list_conflict_paths(const ConflictList *conflicts, StringList *paths)
{
	ARRAY_FOREACH(conflict, conflicts)
		strlist_add_all(paths, &conflict->paths);
	strlist_sort_paths(paths);
}

/* Makes the view the same as the source at and beneath @paths, and nowhere else. */
static int plan_copy(Update *update, const StringList *paths)
{
	_cleanup_(strlist_clear) StringList all = { 0 };
	Tree *view = update->capture->view;

	strlist_add_all(&all, paths);
	ARRAY_FOREACH(path, paths)
		if (tree_list_beneath(view, *path, &all, update->error) < 0 ||
		    tree_list_beneath(update->source, *path, &all, update->error) < 0)
			return -1;
	if (changes_between(view, update->source, &all, &update->plan, update->error) < 0)
		return -1;
	ARRAY_FOREACH(change, &update->plan) {
		bool on_the_way = change->before.kind == VERSION_ABSENT && change->after.kind == VERSION_DIRECTORY &&
				  strlist_has_path(&all, change->path);
		if (!on_the_way && !strlist_covers_path(paths, change->path))
			change_clear(change);
	}
	changes_sort(&update->plan);
	return 0;
}

/* Settles conflicts that an earlier update left. Head's side is the base by now; the session's was put in a layer. */
static int plan_take(Update *update)
{
	const UpdateOptions *options = update->options;
	const StringList *named = options->take_head ? options->take_head : options->take_session;
	_cleanup_(conflict_list_clear) ConflictList open = TAKE_STRUCT(update->result->conflicts);
	_cleanup_(strlist_clear) StringList paths = { 0 };
	LayerList side = { 0 };

	ARRAY_FOREACH(conflict, &open) {
		bool taken = false;

		ARRAY_FOREACH(path, &conflict->paths)
			taken |= named && strlist_covers_path(named, *path);
		/* At a path that the update never wrote, the session's side is what is there. */
		if (taken && (options->take_head || conflict->kind != CONFLICT_INTERRUPTED))
			strlist_add_all(&paths, &conflict->paths);
		if (!taken)
			*ARRAY_PUSH(&update->result->conflicts) = TAKE_STRUCT(*conflict);
	}
	strlist_sort_paths(&paths);
	if (update->result->conflicts.count == open.count)
		caller_warn(update->caller,
			    named ? "no conflict is open at the paths given to --take"
				  : "nothing new is merged until the last update's conflicts are resolved");
	if (options->take_head)
		side = update->workspace.base;
	else if (layers_push(&side, update->workspace.conflict_layer, update->error) < 0)
		return -1;
	update->source = stack_tree(update->stack, &side, update->error);
	if (!update->source || plan_copy(update, &paths) < 0)
		return -1;
	return saved_write(update->stack, &update->plan, &paths, &update->result->saved, update->error);
}

static int plan_resolution(Update *update)
{
	const Resolution *resolution = update->options->resolution;
	_cleanup_(conflict_list_clear) ConflictList open = TAKE_STRUCT(update->result->conflicts);
	_cleanup_(strlist_clear) StringList paths = { 0 };

	/* One with markers is open for as long as they are there. */
	ARRAY_FOREACH(conflict, &open) {
		bool meant = text_equal(conflict->path, resolution->path);

		if (meant)
			strlist_add(&paths, conflict->path);
		if (!meant || conflict->markers)
			*ARRAY_PUSH(&update->result->conflicts) = TAKE_STRUCT(*conflict);
	}
	if (paths.count == 0)
		return error_set(update->error, ERROR_NOT_FOUND, "no conflict is open at '%s'", resolution->path);
	Change *change = changes_add(&update->plan, resolution->path, NULL, NULL);
	if (tree_find(update->capture->view, change->path, &change->before, update->error) < 0)
		return -1;
	if (change->before.kind == VERSION_DIRECTORY)
		return error_set(update->error, ERROR_USAGE, "%s is a directory in the session", change->path);
	change->after = resolution_over(resolution, &change->before);
	return saved_write(update->stack, &update->plan, &paths, &update->result->saved, update->error);
}

static RefreshInput refresh_input(const Update *update)
{
	return (RefreshInput){ update->stack,  &update->workspace,	   update->capture,
			       update->source, update->options->take_head, update->caller };
}

/* Parts head's changes into those to merge and those in ignored units that the session has made its own. */
static int find_incoming(Update *update, ChangeSet *incoming, ChangeSet *withheld)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(strlist_clear) StringList own_units = { 0 };
	_cleanup_rules_ IgnoreRules rules = { 0 };
	const StackState *state = &update->stack->state;
	const UpdateOptions *options = update->options;
	const RefreshInput refresh = refresh_input(update);
	Tree *base = update->capture->base;

	if (workspace_list_base_paths(update->stack, &update->workspace, base, state->revision, &paths, update->error) <
		    0 ||
	    changes_between(base, update->source, &paths, incoming, update->error) < 0 ||
	    refresh_begin(&update->refresh, &refresh, incoming, update->error) < 0)
		return -1;
	ARRAY_FOREACH(skipped, &update->capture->skipped)
		if (skipped->reason == SKIP_IGNORED || skipped->reason == SKIP_EXCLUDED)
			strlist_add(&own_units, skipped->path);
	strlist_sort_paths(&own_units);
	rules_open(&rules, update->stack, state->git_layer, update->source, update->caller->policy);
	ARRAY_FOREACH(change, incoming) {
		ssize_t unit = rules_ignore_change(&rules, change, update->error);

		if (unit < 0)
			return -1;
		if (unit == 0)
			continue;
		bool own = strlist_covers_path(&own_units, change->path);
		bool to_head = options->take_head && strlist_covers_path(options->take_head, change->path);
		bool to_session = options->take_session && strlist_covers_path(options->take_session, change->path);
		update->took_unit |= own && (to_head || to_session);
		if (!own || to_head)
			strlist_add(&update->ignored, change->path);
		else if (to_session)
			change_clear(change);
		else
			changes_take(withheld, change);
	}
	changes_sort(incoming);
	return 0;
}

/* Keeps the session's side of each conflict, for `--take session`, before the plan overwrites it. */
static int keep_own_side(Update *update)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(strlist_clear) StringList all = { 0 };
	Tree *view = update->capture->view;

	/* An earlier one stays, as a sign that markers may be about. */
	if (update->result->conflicts.count == 0)
		return 0;
	list_conflict_paths(&update->result->conflicts, &paths);
	ARRAY_FOREACH(path, &paths)
		if (tree_list_beneath(view, *path, &all, update->error) < 0)
			return -1;
	strlist_add_all(&all, &paths);
	return layer_write_side(update->stack, view, &all, &update->workspace.conflict_layer, update->error);
}

static int move_base(Update *update, const ChangeSet *withheld)
{
	Workspace *workspace = &update->workspace;
	LayerId layer;

	if (layer_write_reverse(update->stack, update->source, withheld, &layer, update->error) < 0)
		return -1;
	workspace->base_revision = update->stack->state.revision;
	workspace->base = update->stack->state.head;
	workspace->base_overrides = layer != 0;
	return layers_push(&workspace->base, layer, update->error);
}

static int plan_merge(Update *update)
{
	_cleanup_(changes_clear) ChangeSet incoming = { 0 };
	_cleanup_(changes_clear) ChangeSet withheld = { 0 };
	_cleanup_(strlist_clear) StringList own_paths = { 0 };
	_cleanup_(strlist_clear) StringList disputed = { 0 };
	_cleanup_(merge_result_clear) MergeResult merge = { 0 };
	const UpdateOptions *options = update->options;
	const MergeInput input = {
		.base = update->capture->base,
		.ours = update->capture->view,
		.our_paths = &own_paths,
		.theirs = &incoming,
		.our_label = LABEL_SESSION,
		.their_label = LABEL_HEAD,
		.take_ours = options->take_session,
		.take_theirs = options->take_head,
		.is_ignored = rules_is_ignored,
		.context = &update->capture->rules,
	};

	changes_list_paths(&update->capture->changes, &own_paths);
	update->source = stack_tree(update->stack, &update->stack->state.head, update->error);
	if (!update->source || find_incoming(update, &incoming, &withheld) < 0 ||
	    merge_trees(&input, &merge, update->error) < 0)
		return -1;
	update->plan = TAKE_STRUCT(merge.plan);
	update->result->conflicts = TAKE_STRUCT(merge.conflicts);
	const RefreshInput refresh = refresh_input(update);
	if (refresh_plan(&update->refresh, &refresh, &update->plan, &update->ignored, update->error) < 0)
		return -1;
	update->took_unit |= update->refresh.changes.count > 0;
	list_conflict_paths(&merge.taken, &disputed);
	if ((options->take_head || options->take_session) && disputed.count == 0 && !update->took_unit)
		caller_warn(update->caller, "nothing conflicts at the paths given to --take");
	if (saved_write(update->stack, &update->plan, &disputed, &update->result->saved, update->error) < 0)
		return -1;
	list_conflict_paths(&update->result->conflicts, &disputed);
	ARRAY_FOREACH(change, &update->plan)
		if (change->after.content && !strlist_covers_path(&disputed, change->path))
			strlist_add(&update->merged, change->path);
	if (last_update_prepare(update->stack, &update->workspace, update->capture, &update->plan, &disputed,
				&update->last, update->error) < 0)
		return -1;
	return keep_own_side(update) < 0 ? -1 : move_base(update, &withheld);
}

/* The outputs that came were built without the session's own work and the unapplied work, which must look newer. */
static int touch_sources(Update *update)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };

	if (unapplied_list_paths(update->stack, &paths, update->error) < 0)
		return -1;
	changes_list_paths(&update->capture->changes, &paths);
	clock_gettime(CLOCK_REALTIME, &times[1]);
	ARRAY_FOREACH(path, &paths) {
		struct stat status;
		_cleanup_close_ int fd = changes_find(&update->plan, *path)
						 ? -1
						 : open_regular_beneath(update->options->project, *path, &status);

		if (fd >= 0 && futimens(fd, times) < 0)
			return error_errno(update->error, "cannot touch %s", *path);
	}
	return 0;
}

int update_finish(const Stack *stack, const Workspace *workspace, int project, const Caller *caller, Error *error)
{
	_cleanup_(delivered_clear) Delivered delivered = { 0 };
	_cleanup_(conflict_list_clear) ConflictList missed = { 0 };
	int open = delivery_finish(stack, workspace->id, project, true, &delivered, error);

	if (open <= 0)
		return open;
	FAULT_POINT("update.written");
	/* The base says that the session has these, so without a conflict its publish would undo head's change. */
	ARRAY_FOREACH(path, &delivered.missed)
		conflict_list_add(&missed, *path, CONFLICT_INTERRUPTED);
	if (missed.count > 0)
		caller_warn(caller, "the update of %s could not write %zu path%s: %s", workspace->name, missed.count,
			    plural(missed.count), delivered.first_miss.message);
	_cleanup_transaction_ Transaction transaction = { 0 };
	if (transaction_begin(&transaction, stack->db, COMMIT_DURABLE, error) < 0 ||
	    unresolved_add(stack, workspace, &missed, error) < 0 || unresolved_seal(stack, workspace, error) < 0 ||
	    delivery_forget(stack, workspace->id, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

/* The point of no return: with the new base, the journal is ready. */
static int record(Update *update, const Workspace *former)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	const Workspace *workspace = &update->workspace;
	Stack *stack = update->stack;

	if (transaction_begin(&transaction, stack->db, COMMIT_DURABLE, update->error) < 0 ||
	    delivery_mark_ready(stack, workspace->id, update->error) < 0 ||
	    workspace_save(stack, workspace, update->error) < 0 ||
	    (update->last.paths.count > 0 ? last_update_store(stack, workspace, &update->last, update->error)
					  : last_update_carry(stack, former, workspace, update->error)) < 0 ||
	    unresolved_store(stack, workspace, &update->result->conflicts, update->error) < 0 ||
	    refresh_record(&update->refresh, stack, workspace, update->error) < 0 ||
	    revert_note_update(stack, workspace, &update->plan, &update->merged, update->error) < 0 ||
	    history_add_event(stack, "update", update->caller->operation, workspace->name, workspace->base_revision,
			      update->error) < 0)
		return -1;
	return transaction_commit(&transaction, update->error);
}

static int carry_out(Update *update, Workspace *workspace)
{
	int project = update->options->project;
	Error ignored;

	if ((update->ignored.count > 0 && touch_sources(update) < 0) ||
	    IN_PHASE(update->caller, "stage",
		     delivery_stage(update->stack, workspace->id, project, &update->plan, &update->ignored,
				    update->error)) < 0)
		return -1;
	if (IN_PHASE(update->caller, "commit", record(update, workspace)) < 0) {
		update_finish(update->stack, workspace, project, update->caller, &ignored);
		return -1;
	}
	*workspace = update->workspace;
	return IN_PHASE(update->caller, "write",
			update_finish(update->stack, workspace, project, update->caller, update->error));
}

int update_workspace(Stack *stack, const Checkout *checkout, Workspace *workspace, Capture *capture,
		     const UpdateOptions *options, const Caller *caller, UpdateResult *result, Error *error)
{
	_cleanup_(update_clear) Update update = {
		.stack = stack,
		.capture = capture,
		.options = options,
		.caller = caller,
		.result = result,
		.error = error,
		.workspace = *workspace,
	};

	if (options->any_branch)
		update.workspace.origin = checkout->git_head;
	if (unresolved_load(stack, workspace, capture->view, &result->conflicts, error) < 0)
		return -1;
	if (options->resolution || result->conflicts.count > 0) {
		if ((options->resolution ? plan_resolution(&update) : plan_take(&update)) < 0)
			return -1;
	} else if (branch_check_checkout(checkout, &update.workspace.origin, &checkout->git_head, "its work", error) <
			   0 ||
		   IN_PHASE(caller, "merge", plan_merge(&update)) < 0) {
		return -1;
	}
	FAULT_POINT("update.planned");
	update.last.former.origin = workspace->origin;
	ARRAY_FOREACH(change, &update.plan)
		if (!strlist_has_path(&update.ignored, change->path))
			changes_add(&result->changes, change->path, &change->before, &change->after);
	ARRAY_FOREACH(change, &update.refresh.changes)
		changes_take(&result->changes, change);
	changes_sort(&result->changes);
	if (renames_detect(&result->changes, error) < 0 || carry_out(&update, workspace) < 0)
		return -1;
	/* Read again, for the lines at which the markers now stand. */
	_cleanup_tree_ Tree *view = workspace_view(stack, workspace, error);
	conflict_list_clear(&result->conflicts);
	return view ? unresolved_load(stack, workspace, view, &result->conflicts, error) : -1;
}
