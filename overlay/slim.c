#include "overlay/slim.h"

#include <stdio.h>

#include "overlay/events.h"
#include "overlay/layer.h"
#include "overlay/rules.h"
#include "src/base/file.h"
#include "src/base/path.h"

/* Leaves room for the layers that a restored session goes on to seal. */
#define SEALED_MAX 16

static int open_upper(const Stack *stack, const Workspace *workspace, Error *error)
{
	_cleanup_free_ char *path = path_join(workspace_path(workspace->id).text, WORKSPACE_UPPER);
	int fd = open_beneath(stack->fd, path, O_RDONLY | O_DIRECTORY, 0);

	return fd < 0 ? error_errno(error, "cannot open the files of session %s", workspace->name) : fd;
}

/* A source must not come to look older than it was, or a build would take it for unchanged. */
static int can_stand_in(const Version *published, const Version *own, int upper, Error *error)
{
	struct stat status;

	if (published->kind != VERSION_FILE || own->kind != VERSION_FILE || own->size == 0 ||
	    published->mtime.tv_sec < own->mtime.tv_sec ||
	    (published->mtime.tv_sec == own->mtime.tv_sec && published->mtime.tv_nsec < own->mtime.tv_nsec) ||
	    stat_beneath(upper, own->path, &status) < 0 || status.st_nlink > 1)
		return 0;
	return version_equal(published, own, error);
}

static int find_copies(Tree *view, Tree *base, int upper, ChangeSet *copies, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(strlist_clear) StringList opaque = { 0 };

	if (tree_list_top(view, 1, &paths, &opaque, error) < 0)
		return -1;
	strlist_sort_paths(&paths);
	strlist_sort_paths(&opaque);
	ARRAY_FOREACH(path, &paths) {
		_cleanup_(change_clear) Change change = { 0 };

		/* No lower layer shows there. */
		if (strlist_covers_path(&opaque, *path))
			continue;
		if (tree_find(view, *path, &change.before, error) < 0 ||
		    tree_find(base, *path, &change.after, error) < 0)
			return -1;
		int same = can_stand_in(&change.after, &change.before, upper, error);
		if (same < 0)
			return -1;
		if (same)
			changes_add(copies, *path, NULL, &change.after);
	}
	return 0;
}

int slim_share_published(Stack *stack, Workspace *workspace, Error *error)
{
	_cleanup_(changes_clear) ChangeSet copies = { 0 };
	_cleanup_close_ int upper = open_upper(stack, workspace, error);
	_cleanup_tree_ Tree *view = upper < 0 ? NULL : workspace_view(stack, workspace, error);
	_cleanup_tree_ Tree *base = view ? stack_tree(stack, &workspace->base, error) : NULL;
	Workspace next = *workspace;
	LayerId layer;

	if (!base || (workspace->sealed.count < SEALED_MAX && find_copies(view, base, upper, &copies, error) < 0))
		return -1;
	if (copies.count == 0)
		return 0;
	if (layer_write(stack, view, &copies, TIME_KEPT, &layer, error) < 0 ||
	    layers_push(&next.sealed, layer, error) < 0 || workspace_save(stack, &next, error) < 0)
		return -1;
	*workspace = next;
	if (db_sync(stack->db, error) < 0)
		return -1;
	ARRAY_FOREACH(copy, &copies) {
		_cleanup_close_ int parent = open_parent_beneath(upper, copy->path);

		if (parent < 0 || unlinkat(parent, path_name(copy->path), 0) < 0)
			return error_errno(error, "cannot remove the second copy of %s", copy->path);
	}
	return 1;
}

typedef struct Builds {
	IgnoreRules rules;
	StringList directories;
} Builds;

static void builds_clear(Builds *builds)
{
	rules_close(&builds->rules);
	strlist_clear(&builds->directories);
}

static bool note_ignored(void *context, const char *path, bool directory)
{
	Builds *builds = context;
	bool ignored = rules_is_ignored(&builds->rules, path, directory);

	if (ignored)
		strlist_add(&builds->directories, path);
	return ignored;
}

static int drop_build(const Stack *stack, const Workspace *workspace, int upper, const char *path, Error *error)
{
	_cleanup_close_ int parent = open_parent_beneath(upper, path);
	uint64_t bytes = parent < 0 ? 0 : disk_usage(parent, path_name(path));

	if (bytes < SLIM_BUILD_BYTES)
		return 0;
	_cleanup_free_ char *detail = xasprintf("deleted %s that it wrote in %s", format_size(bytes).text, path);
	_cleanup_free_ char *trash = path_join("trash", random_hex(16).text);
	/* At once, since half of a build is worse than none. */
	if (renameat(parent, path_name(path), stack->fd, trash) < 0)
		return error_errno(error, "cannot remove %s from session %s", path, workspace->name);
	events_add(stack, &(Event){ .name = "gc", .session = workspace->name, .detail = detail }, error);
	return 1;
}

int slim_drop_builds(Stack *stack, const Workspace *workspace, const Policy *policy, Error *error)
{
	_cleanup_(strlist_clear) StringList others = { 0 };
	_cleanup_close_ int upper = open_upper(stack, workspace, error);
	_cleanup_tree_ Tree *view = upper < 0 ? NULL : workspace_view(stack, workspace, error);
	_cleanup_tree_ Tree *ruled = view ? workspace_view(stack, workspace, error) : NULL;
	_cleanup_(builds_clear) Builds builds = { 0 };
	int dropped = 0;

	if (!ruled)
		return -1;
	rules_open(&builds.rules, stack, workspace->git_layer, ruled, policy);
	if (tree_list_top_but(view, 1, &(TreeFilter){ note_ignored, &builds }, &others, NULL, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &builds.directories) {
		int result = drop_build(stack, workspace, upper, *path, error);

		if (result < 0)
			return -1;
		dropped |= result;
	}
	return dropped;
}
