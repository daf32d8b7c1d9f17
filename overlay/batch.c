#include "overlay/batch.h"

#include "overlay/branch.h"
#include "overlay/choice.h"
#include "overlay/fork/lineage.h"
#include "overlay/history.h"
#include "overlay/layer.h"
#include "overlay/revert.h"
#include "overlay/squash.h"
#include "overlay/unapplied.h"
#include "overlay/units/ledger.h"
#include "overlay/unresolved.h"
#include "src/base/fault.h"
#include "src/base/path.h"

#define BASE_OVERRIDES_MAX 8

int batch_begin(Batch *batch, Stack *stack, Error *error)
{
	if (squash_if_deep(stack, error) < 0)
		return -1;
	batch->stack = stack;
	batch->start = batch->revision = stack->state.revision;
	batch->layers = stack->state.head;
	pin_take(&batch->pin, stack, &batch->layers);
	return 0;
}

void batch_clear(Batch *batch)
{
	ARRAY_FOREACH(member, batch) {
		changes_clear(&member->plan);
		unit_list_clear(&member->units);
	}
	free(batch->items);
	strlist_clear(&batch->paths);
	pin_release(&batch->pin);
}

int batch_list_paths(const Batch *batch, const Workspace *workspace, Tree *base, StringList *paths, Error *error)
{
	strlist_add_all(paths, &batch->paths);
	return workspace_list_base_paths(batch->stack, workspace, base, batch->start, paths, error);
}

static void add_members_units(const Batch *batch, UnitList *units)
{
	ARRAY_FOREACH(member, batch)
		ARRAY_FOREACH(unit, &member->units)
			unit_list_add(units, unit->path, unit->lock);
}

int batch_list_units(const Batch *batch, Revision after, UnitList *units, Error *error)
{
	add_members_units(batch, units);
	return ledger_list_since(batch->stack, after, units, error);
}

/* One offer on its way into a batch. */
typedef struct Commit {
	const Batch *batch;
	Stack *stack;
	const PublishOptions *options;
	Publish *publish;
	Error *error;
	Tree *head;
	StringList head_paths; /* where it may differ from the base */
	MergeResult merge;
	Revision revision; /* the batch's, as they will be */
	LayerList layers;
	Workspace workspace; /* as it will be */
	LayerId layer;
	UnitList units;
	LayerId unit_layer;
} Commit;

static void commit_clear(Commit *commit)
{
	merge_result_clear(&commit->merge);
	unit_list_clear(&commit->units);
	strlist_clear(&commit->head_paths);
	tree_free(commit->head);
}

/* Going back to git's version harms nobody if head has gone back too. */
static int check_reverts(Commit *commit)
{
	Publish *publish = commit->publish;
	const StringList suspects = publish->suspects;

	for (size_t i = 0; i < suspects.count && !commit->options->allow_revert; i++) {
		const Change *change = changes_find(&publish->capture.changes, suspects.items[i]);
		_cleanup_(version_clear) Version in_head = { 0 };
		int same = tree_find(commit->head, change->path, &in_head, commit->error) < 0
				   ? -1
				   : version_equal(&in_head, &change->after, commit->error);

		if (same < 0)
			return -1;
		if (!same)
			strlist_add(&publish->reverted, change->path);
	}
	if (publish->reverted.count == 0)
		return 0;
	return error_set(commit->error, ERROR_WOULD_REVERT, "it would undo uncommitted work");
}

/* What --include takes is one unit, such as an installation, of which two versions must never be mixed. */
static int check_units(Commit *commit)
{
	Capture *capture = &commit->publish->capture;

	ARRAY_FOREACH(unit, commit->options->capture.include) {
		_cleanup_(changes_clear) ChangeSet in_head = { 0 };
		int kind = tree_kind(capture->view, *unit, commit->error);

		if (kind < 0)
			return -1;
		if (ignore_match(capture->rules.ignore, *unit, kind != VERSION_FILE) == 0 ||
		    !changes_lie_at(&capture->changes, *unit) ||
		    unit_list_find(&commit->publish->dependencies.units, *unit))
			continue;
		if (unit_compare(capture->base, commit->head, *unit, &in_head, commit->error) < 0)
			return -1;
		if (!changes_lie_at(&in_head, *unit))
			continue;
		Conflict *conflict = ARRAY_PUSH(&commit->publish->conflicts);
		*conflict = (Conflict){ .path = xstrdup(*unit), .kind = CONFLICT_BINARY };
		ARRAY_FOREACH(change, &in_head)
			if (path_below(change->path, *unit))
				strlist_add(&conflict->paths, change->path);
	}
	return 0;
}

/* No apply would bring a file that lies in a unit to the checkout, and the next installation would drop it. */
static int check_outside_units(Commit *commit, const ChangeSet *changes)
{
	_cleanup_(unit_list_clear) UnitList held = { 0 };

	add_members_units(commit->batch, &held);
	if (ledger_list_held(commit->stack, &held, commit->error) < 0)
		return -1;
	ARRAY_FOREACH(change, changes) {
		const Unit *unit = version_has_content(&change->after) ? unit_list_find(&held, change->path) : NULL;

		if (!unit)
			continue;
		error_set(commit->error, ERROR_CONFLICT, "%s lies in %s, which head has as one unit with %s",
			  change->path, unit->path, unit->lock);
		return error_hint(commit->error,
				  "pass all of %s to --include; or apply, install in the checkout and update first",
				  unit->path);
	}
	return 0;
}

static int list_head_paths(void *source, StringList *paths, Error *error)
{
	const Commit *commit = source;

	return batch_list_paths(commit->batch, &commit->workspace, commit->publish->capture.base, paths, error);
}

static int merge_into_head(Commit *commit)
{
	/* The capture's changes but for the units. It borrows them. */
	_cleanup_free_ Change *borrowed = xcalloc(commit->publish->capture.changes.count, sizeof(Change));
	ChangeSet theirs = { .items = borrowed };
	Publish *publish = commit->publish;
	bool far = workspace_is_far_from(&commit->workspace, commit->batch->start);
	const MergeInput input = {
		.base = publish->capture.base,
		.ours = commit->head,
		.our_paths = &commit->head_paths,
		.list_our_paths = far ? list_head_paths : NULL,
		.source = commit,
		.theirs = &theirs,
		.our_label = LABEL_HEAD,
		.their_label = LABEL_SESSION,
		.is_ignored = rules_is_ignored,
		.context = &publish->capture.rules,
	};

	ARRAY_FOREACH(change, &publish->capture.changes)
		if (!unit_list_find(&publish->dependencies.units, change->path))
			borrowed[theirs.count++] = *change;
	if (check_outside_units(commit, &theirs) < 0 ||
	    unit_offer_check(&publish->dependencies, &publish->capture, commit->head, &publish->conflicts,
			     commit->error) < 0)
		return -1;
	publish->in_lock = publish->conflicts.count > 0;
	if (publish->in_lock)
		return error_set(commit->error, ERROR_CONFLICT, "it was installed from another lock file than head's");
	if ((!far && list_head_paths(commit, &commit->head_paths, commit->error) < 0) ||
	    unit_offer_check_files(&publish->dependencies, commit->batch->stack, &publish->capture, commit->head,
				   &commit->batch->paths, &publish->conflicts, commit->error) < 0 ||
	    (commit->options->capture.include && check_units(commit) < 0))
		return -1;
	publish->in_unit = publish->conflicts.count > 0;
	if (!publish->in_unit) {
		if (merge_trees(&input, &commit->merge, commit->error) < 0)
			return -1;
		publish->conflicts = TAKE_STRUCT(commit->merge.conflicts);
	}
	if (publish->conflicts.count > 0)
		return error_set(commit->error, ERROR_CONFLICT, "it conflicts with head");
	return unit_offer_plan(&publish->dependencies, &publish->capture, commit->head, &commit->merge.plan,
			       &commit->units, commit->error);
}

static int write_head(Commit *commit)
{
	_cleanup_layer_ LayerWriter writer = { 0 };
	ChangeSet *plan = &commit->merge.plan;

	if (plan->count == 0)
		return 0;
	if (layer_begin(&writer, commit->stack, commit->head, commit->error) < 0 ||
	    layer_put_changes(&writer, plan, TIME_PRESENT, commit->error) < 0)
		return -1;
	ARRAY_FOREACH(change, plan) {
		const Change *own = changes_find(&commit->publish->capture.changes, change->path);
		Change *source = own && own->renamed_from ? changes_find(plan, own->renamed_from) : NULL;

		if (source) {
			replace_string(&change->renamed_from, xstrdup(source->path));
			replace_string(&source->renamed_to, xstrdup(change->path));
		}
		if (layer_keep_before(&writer, (size_t)(change - plan->items), change, commit->error) < 0)
			return -1;
	}
	if (layer_commit(&writer, &commit->layer, commit->error) < 0)
		return -1;
	commit->revision++;
	if (layers_push(&commit->layers, commit->layer, commit->error) < 0)
		return -1;
	if (commit->units.count == 0)
		return 0;
	return unit_offer_place(&commit->publish->dependencies, commit->stack, &commit->units, &commit->layers,
				&commit->unit_layer, commit->error);
}

/* Whether head takes the session's changes just as they are, so that its new layer also serves the session's base. */
static bool went_in_unmerged(const ChangeSet *changes, const ChangeSet *plan)
{
	if (changes->count != plan->count)
		return false;
	for (size_t i = 0; i < plan->count; i++) {
		const Version *own = &changes->items[i].after;
		const Version *taken = &plan->items[i].after;

		if (!text_equal(changes->items[i].path, plan->items[i].path) || own->kind != taken->kind ||
		    own->mode != taken->mode ||
		    (version_has_content(own) && (taken->content || own->inode != taken->inode)))
			return false;
	}
	return true;
}

/* The session's files do not change, so its new base is its own view, whatever head made of that. */
static int advance_base(Commit *commit)
{
	Workspace *workspace = &commit->workspace;
	Capture *capture = &commit->publish->capture;
	LayerId layer = commit->layer;

	if (!went_in_unmerged(&capture->changes, &commit->merge.plan)) {
		layer = commit->publish->sealed;
		if (!layer &&
		    layer_write(commit->stack, capture->base, &capture->changes, TIME_KEPT, &layer, commit->error) < 0)
			return -1;
	} else if (workspace->base_overrides == 0 && workspace->base_revision == commit->batch->revision) {
		workspace->base_revision = commit->revision;
		workspace->base = commit->layers;
		return 0;
	}
	LayerId units = commit->publish->dependencies.layer;
	if (layers_push(&workspace->base, layer, commit->error) < 0 ||
	    layers_push(&workspace->base, units, commit->error) < 0)
		return -1;
	workspace->base_overrides += units != 0;
	if (++workspace->base_overrides <= BASE_OVERRIDES_MAX)
		return 0;
	const LayerList piled = workspace->base;
	if (squash_write(commit->stack, &piled, workspace->base_overrides, &layer, commit->error) < 0)
		return -1;
	squash_replace(&workspace->base, &piled, workspace->base_overrides, layer);
	workspace->base_overrides = layer != 0;
	return 0;
}

static int merge_and_write(Commit *commit, const Checkout *checkout, const Caller *caller)
{
	Workspace *workspace = &commit->workspace;

	if (commit->options->any_branch)
		workspace->origin = checkout->git_head;
	if (branch_check_checkout(checkout, &workspace->origin, &checkout->git_head, "its work", commit->error) < 0)
		return -1;
	commit->head = stack_tree(commit->stack, &commit->layers, commit->error);
	if (!commit->head || check_reverts(commit) < 0 || IN_PHASE(caller, "merge", merge_into_head(commit)) < 0 ||
	    (commit->options->vet && commit->options->vet(&commit->merge.plan, commit->error) < 0) ||
	    IN_PHASE(caller, "write", write_head(commit)) < 0)
		return -1;
	/* Its base is about to be all of its own view, to which no relative has anything to add. */
	if (!commit->options->paths || commit->options->paths->count == 0)
		workspace->fork_point = 0;
	return advance_base(commit);
}

/* What it offers was found against a base that lacks what a relative has published since, or does in this batch. */
static int check_lineage(const Batch *batch, const Offer *offer, Error *error)
{
	int behind = lineage_is_behind(batch->stack, offer->workspace, error);

	ARRAY_FOREACH(member, batch)
		if (behind == 0 && member->offer.publish->capture.changes.count > 0)
			behind = lineage_would_bequeath(batch->stack, member->offer.workspace, offer->workspace, error);
	offer->publish->outdated = behind > 0;
	return behind > 0 ? error_set(error, ERROR_BUSY, "a fork of it was published meanwhile") : behind;
}

int batch_add(Batch *batch, const Checkout *checkout, const Offer *offer, Error *error)
{
	_cleanup_(commit_clear) Commit commit = {
		.batch = batch,
		.stack = batch->stack,
		.options = offer->options,
		.publish = offer->publish,
		.error = error,
		.revision = batch->revision,
		.layers = batch->layers,
		.workspace = *offer->workspace,
	};

	strlist_clear(&offer->publish->reverted);
	conflict_list_clear(&offer->publish->conflicts);
	if (check_lineage(batch, offer, error) < 0)
		return -1;
	if (offer->publish->capture.changes.count > 0 && merge_and_write(&commit, checkout, offer->caller) < 0)
		return -1;
	FAULT_POINT("publish.merged");
	if (!offer->publish->partial)
		commit.workspace.conflict_layer = 0;
	if (publish_closes(offer->publish, offer->options))
		workspace_set_closure(&commit.workspace, CLOSED_PUBLISHED);
	changes_list_paths(&commit.merge.plan, &batch->paths);
	batch->revision = commit.revision;
	*ARRAY_PUSH(batch) = (Member){ *offer,
				       commit.workspace,
				       TAKE_STRUCT(commit.merge.plan),
				       commit.layer,
				       commit.revision,
				       TAKE_STRUCT(commit.units),
				       commit.unit_layer,
				       batch->layers };
	batch->layers = commit.layers;
	return 0;
}

static int record(const Stack *stack, const Member *member, const char *check, Error *error)
{
	const Offer *offer = &member->offer;
	const RevisionRecord revision = {
		.revision = member->revision,
		.kind = REVISION_PUBLISH,
		.operation = offer->caller->operation,
		.session = member->workspace.name,
		.message = offer->options->message,
		.commands = offer->options->commands,
		.check = check,
		.layer = member->layer,
	};
	const Event closed = {
		.name = "session.closed",
		.operation = revision.operation,
		.session = revision.session,
		.revision = revision.revision,
		.detail = closure_name(CLOSED_PUBLISHED),
	};

	if ((member->layer && history_add(stack, revision, &member->plan, error) < 0) ||
	    ledger_add(stack, member->revision, &member->units, &member->former, error) < 0 ||
	    unapplied_add(stack, &member->plan, error) < 0 || workspace_save(stack, &member->workspace, error) < 0 ||
	    (!offer->publish->partial &&
	     unresolved_store(stack, &member->workspace, &(ConflictList){ 0 }, error) < 0) ||
	    (offer->publish->capture.changes.count > 0 &&
	     lineage_note_publish(stack, offer->workspace, offer->options, offer->publish, member->revision,
				  member->layer != 0, error) < 0) ||
	    revert_note_own(stack, &member->workspace, &offer->publish->own, error) < 0)
		return -1;
	return publish_closes(offer->publish, offer->options) ? events_add(stack, &closed, error) : 0;
}

int batch_commit(Batch *batch, Checkout *checkout, const char *check, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	Stack *stack = batch->stack;
	/* Not the batch's own list of layers: head may have been squashed since. */
	StackState next = stack->state;

	if (transaction_begin(&transaction, stack->db, COMMIT_DURABLE, error) < 0)
		return -1;
	ARRAY_FOREACH(member, batch) {
		if (layers_push(&next.head, member->layer, error) < 0 ||
		    layers_push(&next.head, member->unit_layer, error) < 0 || record(stack, member, check, error) < 0)
			return -1;
		if (member->offer.publish->capture.changes.count > 0)
			next.origin = member->workspace.origin;
	}
	next.revision = batch->revision;
	if (stack_commit(stack, &transaction, &next, error) < 0)
		return -1;
	ARRAY_FOREACH(member, batch)
		checkout_note_publish(checkout, &member->plan);
	return 0;
}
