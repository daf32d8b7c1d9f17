#include "overlay/undo.h"

#include <inttypes.h>
#include <stdio.h>

#include "overlay/layer.h"
#include "overlay/past.h"
#include "overlay/units/ledger.h"
#include "src/base/file.h"
#include "src/base/path.h"

static void note_kind(void *is_publish, const RevisionRecord *record)
{
	*(int *)is_publish = text_equal(record->kind, REVISION_PUBLISH);
}

static int check_revision(const Stack *stack, Revision revision, Error *error)
{
	int found = -1;

	if (history_get(stack, revision, note_kind, &found, error) < 0)
		return -1;
	if (found < 0)
		return history_lacks(stack, revision, error);
	if (found)
		return 0;
	error_set(error, ERROR_USAGE, "revision %" PRId64 " is no publish: it took in the checkout's own edits",
		  revision);
	return error_hint(error, "take those back in the checkout; 'ephrun show %" PRId64 "' gives them as a patch",
			  revision);
}

/*
 * Head as it was at @revision, as far as a merge of @changes can tell: with what they left, and without the paths that
 * came later, which may be their new names.
 */
static int write_base(Stack *stack, Revision revision, Tree *head, const ChangeSet *changes, LayerId *id, Error *error)
{
	_cleanup_(strlist_clear) StringList added = { 0 };
	_cleanup_(changes_clear) ChangeSet base = { 0 };

	if (history_list_added(stack, revision, &added, error) < 0)
		return -1;
	ARRAY_FOREACH(change, changes)
		changes_add(&base, change->path, NULL, &change->after);
	ARRAY_FOREACH(path, &added)
		if (!changes_find(changes, *path))
			changes_add(&base, *path, NULL, NULL);
	changes_sort(&base);
	return layer_write(stack, head, &base, TIME_PRESENT, id, error);
}

/* Copies, never links: the session may write to these. */
static int write_upper(Stack *stack, Revision revision, const Workspace *workspace, const ChangeSet *changes,
		       Error *error)
{
	_cleanup_tree_ Tree *base = stack_tree(stack, &workspace->base, error);
	_cleanup_free_ char *upper = path_join(workspace_path(workspace->id).text, WORKSPACE_UPPER);
	_cleanup_layer_ LayerWriter writer = { 0 };
	_cleanup_(unit_list_clear) UnitList units = { 0 };
	LayerList before = { 0 };
	LayerId id;

	if (!base || ledger_load(stack, revision, &units, &before, error) < 0)
		return -1;
	_cleanup_tree_ Tree *former = stack_tree(stack, &before, error);
	if (!former || layer_begin(&writer, stack, base, error) < 0)
		return -1;
	ARRAY_FOREACH(change, changes)
		if ((unit_list_find(&units, change->path)
			     ? unit_put(&writer, former, change->path, NULL, false, error)
			     : layer_put(&writer, change->path, &change->before, TIME_PRESENT, error)) < 0)
			return -1;
	if (layer_commit(&writer, &id, error) < 0)
		return -1;
	if (make_directories(stack->fd, workspace_path(workspace->id).text, 0700) < 0 ||
	    renameat(stack->fd, layer_tree_path(id).text, stack->fd, upper) < 0)
		return error_errno(error, "cannot make the session's files in %s", stack->directory);
	return 0;
}

int undo_prepare(Stack *stack, Revision revision, Workspace *workspace, StringList *paths, Error *error)
{
	_cleanup_(past_clear) Past past = { 0 };
	_cleanup_(changes_clear) ChangeSet changes = { 0 };
	_cleanup_(changes_clear) ChangeSet unknown = { 0 };
	LayerId base;

	if (check_revision(stack, revision, error) < 0 || past_open(&past, stack, error) < 0 ||
	    past_changes(&past, revision, &changes, &unknown, error) < 0)
		return -1;
	if (unknown.count > 0) {
		error_set(error, ERROR_NOT_FOUND, "what revision %" PRId64 " replaced is no longer kept", revision);
		return error_hint(error, HISTORY_TERMS_HINT);
	}
	if (write_base(stack, revision, past.head, &changes, &base, error) < 0 ||
	    layers_push(&workspace->base, base, error) < 0)
		return -1;
	workspace->mounted = workspace->base;
	workspace->mounted_revision = workspace->base_revision = revision;
	workspace->base_overrides = 1;
	changes_list_paths(&changes, paths);
	return write_upper(stack, revision, workspace, &changes, error);
}
