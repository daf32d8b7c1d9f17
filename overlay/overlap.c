#include "overlay/overlap.h"

#include "overlay/fork/lineage.h"
#include "src/base/file.h"
#include "src/base/path.h"

static void list_files(const ChangeSet *changes, StringList *paths)
{
	ARRAY_FOREACH(change, changes)
		if (version_has_content(&change->before) || version_has_content(&change->after))
			strlist_add(paths, change->path);
}

static int take_changes(const Stack *stack, Footprint *footprint, Error *error)
{
	if (capture_workspace(stack, &footprint->workspace, &(CaptureOptions){ .quick = true },
			      &(Caller){ .policy = footprint->policy }, &footprint->capture, error) < 0)
		return -1;
	list_files(&footprint->capture.changes, &footprint->paths);
	return 1;
}

int footprint_take(const Stack *stack, int64_t workspace, const Policy *policy, Footprint *footprint, Error *error)
{
	int found = workspace_load(stack, workspace, &footprint->workspace, error);

	footprint->policy = policy;
	return found <= 0 ? found : take_changes(stack, footprint, error);
}

/* Far cheaper than a capture, which reads git's settings and the ignore rules first. */
static bool is_untouched(const Stack *stack, const Workspace *workspace)
{
	if (workspace->sealed.count > 0 || workspace->base_overrides > 0 ||
	    workspace->base_revision != workspace->mounted_revision)
		return false;
	_cleanup_free_ char *path = path_join(workspace_path(workspace->id).text, WORKSPACE_UPPER);
	_cleanup_close_ int upper = open_beneath(stack->fd, path, O_RDONLY | O_DIRECTORY, 0);
	_cleanup_(strlist_clear) StringList names = { 0 };

	return upper >= 0 && list_directory(upper, &names) == 0 &&
	       (names.count == 0 || (names.count == 1 && text_equal(names.items[0], ".git")));
}

int footprint_take_if_any(const Stack *stack, int64_t workspace, const Policy *policy, Footprint *footprint,
			  Error *error)
{
	int found = workspace_load(stack, workspace, &footprint->workspace, error);

	footprint->policy = policy;
	if (found <= 0)
		return found;
	return is_untouched(stack, &footprint->workspace) ? 0 : take_changes(stack, footprint, error);
}

void footprint_clear(Footprint *footprint)
{
	capture_clear(&footprint->capture);
	strlist_clear(&footprint->paths);
}

void overlap_list_clear(OverlapList *overlaps)
{
	ARRAY_FOREACH(overlap, overlaps) {
		free(overlap->path);
		conflict_clear(&overlap->conflict);
	}
	free(overlaps->items);
	*overlaps = (OverlapList){ 0 };
}

/* Where head may differ from a session's base. */
typedef struct Drift {
	const Stack *stack;
	const Footprint *own;
	Revision revision;
} Drift;

static int list_drift(void *source, StringList *paths, Error *error)
{
	const Drift *drift = source;

	return workspace_list_base_paths(drift->stack, &drift->own->workspace, drift->own->capture.base,
					 drift->revision, paths, error);
}

/* As a publish of @side would be merged into @rival, which differs from its base at @rival_paths at most. */
static int try_merge(Footprint *side, Tree *rival, StringList *rival_paths, Drift *drift, MergeResult *merge,
		     Error *error)
{
	const MergeInput input = {
		.base = side->capture.base,
		.ours = rival,
		.our_paths = rival_paths,
		.list_our_paths = drift ? list_drift : NULL,
		.source = drift,
		.theirs = &side->capture.changes,
		.our_label = "",
		.their_label = "",
		.is_ignored = rules_is_ignored,
		.context = &side->capture.rules,
	};

	return merge_trees(&input, merge, error);
}

static void add_overlaps(const StringList *paths, ConflictList *conflicts, bool own_hunks, OverlapList *overlaps)
{
	_cleanup_(strlist_clear) StringList disputed = { 0 };
	Conflict *next = conflicts->items;

	ARRAY_FOREACH(conflict, conflicts)
		strlist_add_all(&disputed, &conflict->paths);
	strlist_sort_paths(&disputed);
	ARRAY_FOREACH(path, paths) {
		Overlap *overlap = ARRAY_PUSH(overlaps);

		overlap->path = xstrdup(*path);
		overlap->collides = strlist_has_path(&disputed, *path);
		while (next && next < conflicts->items + conflicts->count && path_compare(next->path, *path) < 0)
			next++;
		if (own_hunks && next && next < conflicts->items + conflicts->count && text_equal(next->path, *path)) {
			overlap->conflict = TAKE_STRUCT(*next);
			next++;
		}
	}
}

int overlap_with_head(const Stack *stack, Footprint *own, Revision revision, const LayerList *head,
		      OverlapList *overlaps, Error *error)
{
	_cleanup_(strlist_clear) StringList moved = { 0 };
	_cleanup_(strlist_clear) StringList shared = { 0 };
	_cleanup_(merge_result_clear) MergeResult merge = { 0 };
	_cleanup_tree_ Tree *tree = stack_tree(stack, head, error);
	Drift drift = { stack, own, revision };
	bool far = workspace_is_far_from(&own->workspace, revision);

	if (!tree || (!far && list_drift(&drift, &moved, error) < 0))
		return -1;
	strlist_sort_paths(&moved);
	ARRAY_FOREACH(change, &own->capture.changes) {
		_cleanup_(version_clear) Version there = { 0 };

		if ((!far && !strlist_has_path(&moved, change->path)) || !strlist_has_path(&own->paths, change->path))
			continue;
		int same = tree_find(tree, change->path, &there, error) < 0
				   ? -1
				   : version_equal(&there, &change->before, error);
		if (same < 0)
			return -1;
		if (!same)
			strlist_add(&shared, change->path);
	}
	if (!far && moved.count == 0)
		return 0;
	if (try_merge(own, tree, &moved, far ? &drift : NULL, &merge, error) < 0)
		return -1;
	/* A file in a directory that head has renamed collides, though head never had it. */
	ARRAY_FOREACH(conflict, &merge.conflicts)
		ARRAY_FOREACH(path, &conflict->paths)
			if (strlist_has_path(&own->paths, *path))
				strlist_add(&shared, *path);
	strlist_sort_paths(&shared);
	add_overlaps(&shared, &merge.conflicts, true, overlaps);
	return 0;
}

/* What a session still has as it was at the point of a @fork, which may be NULL, is no work against the other side. */
static bool is_inherited(Tree *fork, const Footprint *side, const char *path)
{
	_cleanup_(version_clear) Version then = { 0 };
	Error unread;

	return fork && tree_find(fork, path, &then, &unread) == 0 &&
	       version_equal(&then, &changes_find(&side->capture.changes, path)->after, &unread) > 0;
}

static int compare_sessions(const Stack *stack, Footprint *own, Footprint *other, Tree *fork, OverlapList *overlaps,
			    Error *error)
{
	_cleanup_(strlist_clear) StringList shared = { 0 };
	_cleanup_(strlist_clear) StringList moved = { 0 };
	_cleanup_(merge_result_clear) MergeResult merge = { 0 };
	/* The older base is the one that both descend from. */
	Footprint *older = own->workspace.base_revision <= other->workspace.base_revision ? own : other;
	Footprint *newer = older == own ? other : own;

	ARRAY_FOREACH(path, &own->paths)
		if (strlist_has_path(&other->paths, *path) && !is_inherited(fork, own, *path) &&
		    !is_inherited(fork, other, *path))
			strlist_add(&shared, *path);
	if (shared.count == 0)
		return 0;
	changes_list_paths(&newer->capture.changes, &moved);
	if (workspace_list_base_paths(stack, &older->workspace, older->capture.base, newer->workspace.base_revision,
				      &moved, error) < 0 ||
	    try_merge(older, newer->capture.view, &moved, NULL, &merge, error) < 0)
		return -1;
	add_overlaps(&shared, &merge.conflicts, older == own, overlaps);
	return 0;
}

/* 0 if its base has moved since the fork. */
static int footprint_since(const Stack *stack, const Footprint *whole, const Workspace *point, Footprint *since,
			   Error *error)
{
	since->workspace = whole->workspace;
	since->policy = whole->policy;
	if (!lineage_base_on(&since->workspace, point))
		return 0;
	return take_changes(stack, since, error);
}

int overlap_with_session(const Stack *stack, Footprint *own, Footprint *other, OverlapList *overlaps, Error *error)
{
	_cleanup_(footprint_clear) Footprint own_since = { 0 };
	_cleanup_(footprint_clear) Footprint other_since = { 0 };
	Workspace point;
	int related = lineage_find_common(stack, &own->workspace, &other->workspace, &point, error);

	if (related <= 0)
		return related < 0 ? -1 : compare_sessions(stack, own, other, NULL, overlaps, error);
	int based = footprint_since(stack, own, &point, &own_since, error);
	if (based > 0)
		based = footprint_since(stack, other, &point, &other_since, error);
	if (based != 0)
		return based < 0 ? -1 : compare_sessions(stack, &own_since, &other_since, NULL, overlaps, error);
	_cleanup_tree_ Tree *fork = workspace_view(stack, &point, error);
	return fork ? compare_sessions(stack, own, other, fork, overlaps, error) : -1;
}
