#include "overlay/fork/checkpoint.h"

#include <stdio.h>

#include "overlay/fork/seal.h"
#include "overlay/layer.h"
#include "overlay/unresolved.h"
#include "src/base/clock.h"

#define AUTOMATIC_KEPT 16
#define SECOND_NS 1000000000

int still_copy_notes(const Stack *stack, int64_t from, int64_t to, Error *error)
{
	static const char *const statements[] = {
		"DELETE FROM unresolved WHERE workspace = ?2",
		"INSERT INTO unresolved SELECT ?2, path, kind, markers, paths, digest FROM unresolved WHERE workspace "
		"= ?1",
		"DELETE FROM revert_marks WHERE workspace = ?2",
		"INSERT INTO revert_marks SELECT ?2, path, own, size, digest FROM revert_marks WHERE workspace = ?1",
		"DELETE FROM former_revert_marks WHERE workspace = ?2",
		"INSERT INTO former_revert_marks SELECT ?2, path, own, size, digest FROM former_revert_marks"
		" WHERE workspace = ?1",
		"DELETE FROM last_updates WHERE workspace = ?2",
		"INSERT INTO last_updates SELECT ?2, base_revision, base, base_overrides, origin_branch, origin_commit,"
		" conflict_layer, own, paths, digests, led_to, fork_point, inherited_layer, inherited_digest"
		" FROM last_updates WHERE workspace = ?1",
	};

	for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
		if (db_run(stack->db, statements[i], DB_VALUES(DB_INT(from), DB_INT(to)), error) < 0)
			return -1;
	return 0;
}

void still_collect(const Stack *stack)
{
	Error ignored;

	/* On a full disk these may fail, and there is then all the more reason to collect the rest. */
	db_run(stack->db,
	       "WITH RECURSIVE held (id) AS (SELECT fork_point FROM workspaces WHERE fork_point != 0 AND closed_as != "
	       "?1"
	       " UNION SELECT still FROM checkpoints UNION SELECT fork_point FROM held CROSS JOIN workspaces USING "
	       "(id))"
	       " DELETE FROM workspaces WHERE closed_as = ?1 AND id NOT IN held",
	       DB_VALUES(DB_INT(CLOSED_STILL)), &ignored);
	db_run(stack->db, "DELETE FROM bequests WHERE id NOT IN (SELECT bequest FROM published_points)", NULL,
	       &ignored);
	db_run(stack->db, "DELETE FROM undos WHERE revision IS NULL AND workspace NOT IN (SELECT id FROM workspaces)",
	       NULL, &ignored);
}

void checkpoint_list_clear(CheckpointList *checkpoints)
{
	free(checkpoints->items);
	*checkpoints = (CheckpointList){ 0 };
}

int checkpoint_load_all(const Stack *stack, int64_t workspace, CheckpointList *checkpoints, Error *error)
{
	_cleanup_query_ Query query = db_query(stack->db,
					       "SELECT label, still, closed, base_revision, automatic FROM checkpoints"
					       " JOIN workspaces ON id = still WHERE workspace = ? ORDER BY still",
					       DB_VALUES(DB_INT(workspace)));

	while (query_next(&query)) {
		Checkpoint *checkpoint = ARRAY_PUSH(checkpoints);

		*checkpoint = (Checkpoint){
			.still = query_int(&query, 1),
			.created_ms = query_int(&query, 2),
			.base_revision = query_int(&query, 3),
			.automatic = query_int(&query, 4),
		};
		snprintf(checkpoint->label, sizeof(checkpoint->label), "%s", query_text(&query, 0));
	}
	return query_check(&query, error);
}

const Checkpoint *checkpoint_find(const CheckpointList *checkpoints, const char *label)
{
	for (size_t i = checkpoints->count; i-- > 0;)
		if (label ? text_equal(checkpoints->items[i].label, label) : !checkpoints->items[i].automatic)
			return &checkpoints->items[i];
	return NULL;
}

int checkpoint_add(Stack *stack, const Workspace *still, const char *label, bool automatic, Error *error)
{
	Workspace record = *still;

	record.id = ++stack->last_workspace;
	if (workspace_save(stack, &record, error) < 0 || still_copy_notes(stack, still->id, record.id, error) < 0 ||
	    db_run(stack->db, "INSERT INTO checkpoints VALUES (?, ?, ?, ?)",
		   DB_VALUES(DB_INT(still->id), DB_TEXT(label), DB_INT(record.id), DB_INT(automatic)), error) < 0)
		return -1;
	return db_run(stack->db,
		      "DELETE FROM checkpoints WHERE workspace = ?1 AND still IN (SELECT still FROM checkpoints"
		      " WHERE workspace = ?1 AND automatic ORDER BY still DESC LIMIT -1 OFFSET ?2)",
		      DB_VALUES(DB_INT(still->id), DB_INT(AUTOMATIC_KEPT)), error);
}

int checkpoint_note_fork(const Stack *stack, const Workspace *still, int64_t point, Error *error)
{
	_cleanup_(checkpoint_list_clear) CheckpointList checkpoints = { 0 };

	if (checkpoint_load_all(stack, still->id, &checkpoints, error) < 0)
		return -1;
	ARRAY_FOREACH(checkpoint, &checkpoints) {
		Workspace saved;
		int found = workspace_load(stack, checkpoint->still, &saved, error);

		if (found < 0)
			return -1;
		if (!found || saved.fork_point != still->fork_point || !workspace_stands_alike(&saved, still))
			continue;
		saved.fork_point = point;
		if (workspace_save(stack, &saved, error) < 0)
			return -1;
	}
	return 0;
}

int checkpoint_delete(const Stack *stack, const Checkpoint *checkpoint, Error *error)
{
	return db_run(stack->db, "DELETE FROM checkpoints WHERE still = ?", DB_VALUES(DB_INT(checkpoint->still)),
		      error);
}

/* How many of the top sealed layers of @a are not beneath @b too. */
static size_t count_apart(const LayerList *a, const LayerList *b)
{
	size_t shared = 0;

	while (shared < MIN(a->count, b->count) && a->items[a->count - 1 - shared] == b->items[b->count - 1 - shared])
		shared++;
	return a->count - shared;
}

static int list_apart(Tree *view, size_t count, Tree *other, IgnoreRules *rules, StringList *paths, Error *error)
{
	_cleanup_(strlist_clear) StringList opaque = { 0 };

	if (tree_list_top_but(view, count, &(TreeFilter){ rules_is_ignored, rules }, paths, &opaque, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &opaque)
		if (tree_list_beneath(other, *path, paths, error) < 0)
			return -1;
	return 0;
}

static int compare_times(const void *a, const void *b)
{
	const struct timespec *left = &((const Change *)a)->after.mtime;
	const struct timespec *right = &((const Change *)b)->after.mtime;

	return left->tv_sec != right->tv_sec ? (left->tv_sec > right->tv_sec) - (left->tv_sec < right->tv_sec)
					     : (left->tv_nsec > right->tv_nsec) - (left->tv_nsec < right->tv_nsec);
}

/* A nanosecond apart and in their former order, since some may have been built from others. */
static void stamp(ChangeSet *files)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	array_sort(files->items, files->count, sizeof(Change), compare_times);
	ARRAY_FOREACH(change, files) {
		change->after.mtime = now;
		change->after.immutable = false;
		now.tv_sec += ++now.tv_nsec / SECOND_NS;
		now.tv_nsec %= SECOND_NS;
	}
	changes_sort(files);
}

static int write_stamped(Stack *stack, const Workspace *target, Tree *view, const ChangeSet *changes, LayerId *id,
			 Error *error)
{
	_cleanup_(conflict_list_clear) ConflictList conflicts = { 0 };
	_cleanup_(strlist_clear) StringList disputed = { 0 };
	_cleanup_(changes_clear) ChangeSet files = { 0 };

	if (unresolved_load(stack, target, view, &conflicts, error) < 0)
		return -1;
	/* A touch would resolve these. */
	ARRAY_FOREACH(conflict, &conflicts)
		if (!conflict->markers)
			strlist_add_all(&disputed, &conflict->paths);
	strlist_sort_paths(&disputed);
	ARRAY_FOREACH(change, changes)
		if (change->after.kind == VERSION_FILE && !strlist_has_path(&disputed, change->path))
			changes_add(&files, change->path, NULL, &change->after);
	stamp(&files);
	return layer_write(stack, view, &files, TIME_KEPT, id, error);
}

int checkpoint_plan_rollback(Stack *stack, const Workspace *now, const Workspace *target, const Policy *policy,
			     Workspace *next, ChangeSet *changes, Error *error)
{
	_cleanup_tree_ Tree *before = workspace_view(stack, now, error);
	_cleanup_tree_ Tree *after = before ? workspace_view(stack, target, error) : NULL;
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_rules_ IgnoreRules rules = { 0 };
	LayerId stamped;

	if (!after)
		return -1;
	rules_open(&rules, stack, target->git_layer, after, policy);
	if (list_apart(before, count_apart(&now->sealed, &target->sealed), after, &rules, &paths, error) < 0 ||
	    list_apart(after, count_apart(&target->sealed, &now->sealed), before, &rules, &paths, error) < 0 ||
	    changes_between(before, after, &paths, changes, error) < 0)
		return -1;
	/* Outputs keep their times: one that was stale then must look stale now. */
	ARRAY_FOREACH(change, changes) {
		ssize_t ignored = rules_ignore_change(&rules, change, error);

		if (ignored < 0)
			return -1;
		if (ignored > 0)
			change_clear(change);
	}
	changes_sort(changes);
	*next = *target;
	next->id = now->id;
	workspace_set_name(next, now->name);
	workspace_set_closure(next, CLOSED_NOT);
	if (write_stamped(stack, target, after, changes, &stamped, error) < 0 ||
	    layers_push(&next->sealed, stamped, error) < 0)
		return -1;
	return seal_join_if_deep(stack, next, error);
}
