#include "overlay/publish.h"

#include "overlay/branch.h"
#include "overlay/choice.h"
#include "overlay/durable.h"
#include "overlay/git/own_layer.h"
#include "overlay/inflation.h"
#include "overlay/layer.h"
#include "overlay/merge/renames.h"
#include "overlay/revert.h"
#include "overlay/unresolved.h"
#include "src/base/file.h"
#include "src/base/path.h"

void publish_clear(Publish *publish)
{
	changes_clear(&publish->left);
	capture_clear(&publish->capture);
	unit_offer_clear(&publish->dependencies);
	tree_free(publish->sealed_tree);
	pin_release(&publish->pin);
	strlist_clear(&publish->own);
	strlist_clear(&publish->suspects);
	strlist_clear(&publish->reverted);
	conflict_list_clear(&publish->conflicts);
}

static int check_session_branch(Capture *capture, Error *error)
{
	GitHead start;
	GitHead now;
	int left = capture->git ? git_session_left_branch(capture->git, &now, error) : 0;

	if (left <= 0)
		return left;
	if (git_state_head(capture->rules.git, "", &start, error) < 0)
		return -1;
	const OwnStart *own = git_state_own_start(capture->rules.git);
	return branch_refuse("the session", own ? &own->origin : &start, &now, "its work", error);
}

static int refuse_unchanged(const Capture *capture, const char *path, Error *error)
{
	ARRAY_FOREACH(skipped, &capture->skipped) {
		if (skipped->reason != SKIP_IGNORED ||
		    !(path_below(path, skipped->path) || path_below(skipped->path, path)))
			continue;
		error_set(error, ERROR_NOT_FOUND, "what changed at %s is ignored", *path ? path : ".");
		return error_hint(error, "pass it to --include to publish it all the same");
	}
	error_set(error, ERROR_NOT_FOUND, "no change lies at or under '%s'", *path ? path : ".");
	return error_hint(error, "'ephrun status NAME' lists a session's changes");
}

static bool is_involved(const Conflict *conflict, const StringList *paths, const ChangeSet *changes)
{
	ARRAY_FOREACH(path, &conflict->paths)
		if (strlist_covers_path(paths, *path) || changes_find(changes, *path))
			return true;
	return false;
}

/* Leaves the changes and the open conflicts that the options' paths reach. */
static int choose_paths(const PublishOptions *options, Publish *publish, Error *error)
{
	_cleanup_(conflict_list_clear) ConflictList open = TAKE_STRUCT(publish->conflicts);
	_cleanup_(strlist_clear) StringList paths = { 0 };
	ChangeSet *changes = &publish->capture.changes;

	ARRAY_FOREACH(path, options->paths)
		if (!changes_lie_at(changes, *path))
			return refuse_unchanged(&publish->capture, *path, error);
	strlist_add_all(&paths, options->paths);
	if (options->capture.include)
		strlist_add_all(&paths, options->capture.include);
	strlist_sort_paths(&paths);
	if (changes_choose(changes, &paths, &publish->left, error) < 0)
		return -1;
	ARRAY_FOREACH(conflict, &open)
		if (is_involved(conflict, &paths, changes))
			*ARRAY_PUSH(&publish->conflicts) = TAKE_STRUCT(*conflict);
	publish->partial = publish->left.count > 0 || open.count > 0;
	return 0;
}

int publish_prepare(const Stack *stack, const Workspace *workspace, const PublishOptions *options, const Caller *caller,
		    Publish *publish, Error *error)
{
	Capture *capture = &publish->capture;

	if (capture_workspace(stack, workspace, &options->capture, caller, capture, error) < 0 ||
	    IN_PHASE(caller, "find renames", renames_detect(&capture->changes, error)) < 0 ||
	    (options->reviewed && options->verify(&capture->changes, options->reviewed, error) < 0) ||
	    unresolved_load(stack, workspace, capture->view, &publish->conflicts, error) < 0)
		return -1;
	if (options->paths && options->paths->count > 0 && choose_paths(options, publish, error) < 0)
		return -1;
	if (publish->conflicts.count == 0 && workspace->conflict_layer &&
	    unresolved_find_moved(&capture->changes, LABEL_SESSION, &publish->conflicts, error) < 0)
		return -1;
	publish->unresolved = publish->conflicts.count > 0;
	if (publish->unresolved)
		return error_set(error, ERROR_CONFLICT, "its last update left conflicts");
	if (unit_offer_find(&publish->dependencies, stack, capture, options->capture.include, caller->policy, error) <
	    0)
		return -1;
	if (capture->changes.count == 0)
		return 0;
	if (inflation_check_links(&capture->changes, error) < 0)
		return -1;
	if (!options->any_branch && check_session_branch(capture, error) < 0)
		return -1;
	return IN_PHASE(caller, "find reverts",
			revert_find(stack, workspace, capture, &publish->suspects, &publish->own, error));
}

int publish_flush_session(const Stack *stack, const Workspace *workspace, const Publish *publish, Error *error)
{
	_cleanup_(written_clear) Written written = { 0 };
	_cleanup_(strlist_clear) StringList paths = { 0 };

	if (workspace->ephemeral || publish->capture.changes.count == 0)
		return 0;
	if (workspace_open_written(stack, workspace, &written, error) < 0)
		return -1;
	changes_list_paths(&publish->capture.changes, &paths);
	strlist_add_ancestors(&paths);
	strlist_add(&paths, "");
	ARRAY_FOREACH(root, &written) {
		for (size_t i = 0; i < paths.count && paths.count <= DURABLE_ONE_BY_ONE_MAX; i++) {
			struct stat status;
			int file = open_regular_beneath(*root, paths.items[i], &status);

			durable_start(&file);
		}
		if (durable_wait(*root, &paths) < 0)
			return error_errno(error, "cannot write the files of %s to the disk", workspace->name);
	}
	return 0;
}

int publish_seal_units(Stack *stack, Publish *publish, const Caller *caller, Error *error)
{
	if (publish->dependencies.units.count == 0)
		return 0;
	PHASE(caller, "dependencies");
	pin_take(&publish->pin, stack, NULL);
	return unit_offer_seal(&publish->dependencies, stack, &publish->capture, caller->policy, error);
}

int publish_seal(Stack *stack, Publish *publish, Error *error)
{
	Capture *capture = &publish->capture;

	if (!publish->pin.stack)
		pin_take(&publish->pin, stack, NULL);
	if (layer_write(stack, capture->base, &capture->changes, TIME_KEPT, &publish->sealed, error) < 0 ||
	    !(publish->sealed_tree = stack_tree(stack, &(LayerList){ { publish->sealed }, 1 }, error)))
		return -1;
	ARRAY_FOREACH(change, &capture->changes) {
		if (!version_has_content(&change->after))
			continue;
		version_clear(&change->after);
		if (tree_find(publish->sealed_tree, change->path, &change->after, error) < 0)
			return -1;
	}
	return 0;
}
