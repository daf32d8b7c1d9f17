#include "overlay/workspace.h"

#include <stdio.h>

#include "overlay/delivery.h"
#include "overlay/history.h"
#include "overlay/verify/strays.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"

#define WORKSPACE_CLOSED "closed_as IN (1, 2, 3, 4)"

void workspace_list_clear(WorkspaceList *workspaces)
{
	free(workspaces->items);
	*workspaces = (WorkspaceList){ 0 };
}

Workspace workspace_on_head(const Stack *stack, const GitHead *origin)
{
	return (Workspace){
		.created_ms = wall_ms(),
		.mounted_revision = stack->state.revision,
		.mounted = stack->state.head,
		.git_layer = stack->state.git_layer,
		.base_revision = stack->state.revision,
		.base = stack->state.head,
		.origin = *origin,
		.disk_bytes = -1,
	};
}

void workspace_set_name(Workspace *workspace, const char *name)
{
	snprintf(workspace->name, sizeof(workspace->name), "%s", name);
}

void workspace_set_closure(Workspace *workspace, Closure closure)
{
	workspace->closure = closure;
	workspace->closed_ms = closure == CLOSED_NOT ? 0 : wall_ms();
	workspace->disk_bytes = -1;
}

bool workspace_stands_alike(const Workspace *a, const Workspace *b)
{
	return layers_equal(&a->mounted, &b->mounted) && a->git_layer == b->git_layer &&
	       layers_equal(&a->sealed, &b->sealed) && layers_equal(&a->base, &b->base) &&
	       a->base_revision == b->base_revision && a->conflict_layer == b->conflict_layer;
}

const char *closure_name(Closure closure)
{
	static const char *const names[] = { "open", "published", "discarded", "finished" };

	return names[MIN((size_t)closure, ARRAY_SIZE(names) - 1)];
}

int workspace_save(const Stack *stack, const Workspace *workspace, Error *error)
{
	_cleanup_free_ char *mounted = layers_format(&workspace->mounted);
	_cleanup_free_ char *base = layers_format(&workspace->base);
	_cleanup_free_ char *sealed = layers_format(&workspace->sealed);

	/* Not a REPLACE, which would delete the rows that refer to this one. */
	return db_run(
		stack->db,
		"INSERT INTO workspaces VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16,"
		" ?17, ?18, ?19, ?20)"
		" ON CONFLICT (id) DO UPDATE SET name = ?2, base_revision = ?8, base = ?9, base_overrides = ?10,"
		" origin_branch = ?11, origin_commit = ?12, conflict_layer = ?13, closed = ?14, closed_as = ?15,"
		" disk_bytes = ?16, sealed = ?17, fork_point = ?18, inherited_layer = ?19, inherited_digest = ?20,"
		" mounted_revision = ?5, mounted = ?6, git_layer = ?7, ephemeral = ephemeral AND ?4",
		DB_VALUES(DB_INT(workspace->id), DB_TEXT(workspace->name), DB_INT(workspace->created_ms),
			  DB_INT(workspace->ephemeral), DB_INT(workspace->mounted_revision), DB_TEXT(mounted),
			  DB_INT(workspace->git_layer), DB_INT(workspace->base_revision), DB_TEXT(base),
			  DB_INT(workspace->base_overrides), DB_TEXT(workspace->origin.branch),
			  DB_TEXT(workspace->origin.commit), DB_INT(workspace->conflict_layer),
			  DB_INT(workspace->closed_ms), DB_INT(workspace->closure), DB_INT(workspace->disk_bytes),
			  DB_TEXT(sealed), DB_INT(workspace->fork_point), DB_INT(workspace->inherited_layer),
			  DB_INT(workspace->inherited_digest)),
		error);
}

int workspace_commit(const Stack *stack, const Workspace *workspace, const char *event, const char *operation,
		     Durability durability, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	const Event record = {
		.name = event,
		.operation = operation,
		.session = workspace->name,
		.revision = workspace->base_revision,
		.detail = workspace->closed_ms ? closure_name(workspace->closure) : NULL,
	};

	if (transaction_begin(&transaction, stack->db, durability, error) < 0 ||
	    workspace_save(stack, workspace, error) < 0 || events_add(stack, &record, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

int workspace_save_size(const Stack *stack, const Workspace *workspace, uint64_t bytes, Error *error)
{
	return db_run(stack->db, "UPDATE workspaces SET disk_bytes = ? WHERE id = ? AND closed = ?",
		      DB_VALUES(DB_INT(bytes), DB_INT(workspace->id), DB_INT(workspace->closed_ms)), error);
}

int workspace_forget(const Stack *stack, int64_t id, Error *error)
{
	strays_mark_forgotten(stack, id);
	if (db_run(stack->db, "DELETE FROM workspaces WHERE id = ?", DB_VALUES(DB_INT(id)), error) < 0)
		return -1;
	return delivery_forget(stack, id, error);
}

static Workspace read_workspace(const Query *query)
{
	Workspace workspace = {
		.id = query_int(query, 0),
		.created_ms = query_int(query, 2),
		.ephemeral = query_int(query, 3),
		.mounted_revision = query_int(query, 4),
		.mounted = layers_parse(query_text(query, 5)),
		.git_layer = (LayerId)query_int(query, 6),
		.base_revision = query_int(query, 7),
		.base = layers_parse(query_text(query, 8)),
		.base_overrides = (size_t)query_int(query, 9),
		.origin = git_head_from(query_text(query, 10), query_text(query, 11)),
		.conflict_layer = (LayerId)query_int(query, 12),
		.closed_ms = query_int(query, 13),
		.closure = (Closure)query_int(query, 14),
		.disk_bytes = query_int(query, 15),
		.sealed = layers_parse(query_text(query, 16)),
		.fork_point = query_int(query, 17),
		.inherited_layer = (LayerId)query_int(query, 18),
		.inherited_digest = (uint64_t)query_int(query, 19),
	};

	workspace_set_name(&workspace, query_text(query, 1));
	return workspace;
}

int workspace_load(const Stack *stack, int64_t id, Workspace *workspace, Error *error)
{
	_cleanup_query_ Query query =
		db_query(stack->db, "SELECT * FROM workspaces WHERE id = ?", DB_VALUES(DB_INT(id)));

	if (!query_next(&query))
		return query_check(&query, error);
	*workspace = read_workspace(&query);
	return 1;
}

static int list(const Stack *stack, const char *sql, void (*take)(void *context, const Workspace *workspace),
		void *context, Error *error)
{
	_cleanup_query_ Query query = db_query(stack->db, sql, NULL);

	while (query_next(&query)) {
		const Workspace workspace = read_workspace(&query);

		take(context, &workspace);
	}
	return query_check(&query, error);
}

static void append(void *workspaces, const Workspace *workspace)
{
	*ARRAY_PUSH((WorkspaceList *)workspaces) = *workspace;
}

int workspace_load_all(const Stack *stack, bool closed, WorkspaceList *workspaces, Error *error)
{
	return list(stack,
		    closed ? "SELECT * FROM workspaces WHERE " WORKSPACE_CLOSED " ORDER BY closed, created, id"
			   : "SELECT * FROM workspaces WHERE closed_as = 0 ORDER BY created, id",
		    append, workspaces, error);
}

int workspace_load_unmeasured(const Stack *stack, WorkspaceList *workspaces, Error *error)
{
	return list(stack, "SELECT * FROM workspaces WHERE " WORKSPACE_CLOSED " AND disk_bytes < 0", append, workspaces,
		    error);
}

int workspace_list_in_flux(const Stack *stack, void (*take)(void *context, const Workspace *workspace), void *context,
			   Error *error)
{
	return list(stack, "SELECT * FROM workspaces WHERE id IN " WORKSPACES_IN_FLUX, take, context, error);
}

int workspace_list_closed(const Stack *stack, StringList *ids, Error *error)
{
	return db_get_strings(stack->db,
			      "SELECT id FROM workspaces WHERE " WORKSPACE_CLOSED
			      " ORDER BY closed DESC, created DESC, id DESC",
			      NULL, ids, error);
}

int workspace_count(const Stack *stack, bool closed_only, int64_t *count, Error *error)
{
	return db_get_int(stack->db,
			  closed_only ? "SELECT count(*) FROM workspaces WHERE " WORKSPACE_CLOSED
				      : "SELECT count(*) FROM workspaces",
			  NULL, count, error);
}

int workspace_load_closed(const Stack *stack, const char *name, Workspace *workspace, Error *error)
{
	_cleanup_query_ Query query = db_query(
		stack->db,
		"SELECT * FROM workspaces WHERE closed_as != 0 AND name = ? ORDER BY closed DESC, id DESC LIMIT 1",
		DB_VALUES(DB_TEXT(name)));

	if (!query_next(&query))
		return query_check(&query, error);
	*workspace = read_workspace(&query);
	return 1;
}

int workspace_list_spent(const Stack *stack, int64_t kept, StringList *ids, Error *error)
{
	return db_get_strings(
		stack->db,
		"SELECT id FROM workspaces WHERE closed_as = ? ORDER BY closed DESC, id DESC LIMIT -1 OFFSET ?",
		DB_VALUES(DB_INT(CLOSED_SPENT), DB_INT(kept)), ids, error);
}

size_t workspace_own_count(const Workspace *workspace)
{
	return workspace->sealed.count + (workspace->closure != CLOSED_STILL);
}

static int open_written(const Stack *stack, const char *path, Written *written)
{
	int fd = open_beneath(stack->fd, path, O_RDONLY | O_DIRECTORY, 0);

	if (fd >= 0)
		*ARRAY_PUSH(written) = fd;
	return fd;
}

int workspace_open_written(const Stack *stack, const Workspace *workspace, Written *written, Error *error)
{
	_cleanup_free_ char *upper = path_join(workspace_path(workspace->id).text, WORKSPACE_UPPER);
	int result = workspace->closure == CLOSED_STILL ? 0 : open_written(stack, upper, written);

	for (size_t i = 0; i < workspace->sealed.count && result >= 0; i++)
		result = open_written(stack, layer_tree_path(workspace->sealed.items[i]).text, written);
	return result < 0 ? error_errno(error, "cannot open the files of session %s", workspace->name) : 0;
}

Tree *workspace_view(const Stack *stack, const Workspace *workspace, Error *error)
{
	_cleanup_(written_clear) Written written = { 0 };
	_cleanup_tree_ Tree *tree = tree_new();

	if (workspace_open_written(stack, workspace, &written, error) < 0)
		return NULL;
	ARRAY_FOREACH(fd, &written)
		if (tree_add(tree, *fd, ".", TREE_UPPER, error) < 0)
			return NULL;
	return stack_add_layers(stack, tree, &workspace->mounted, error) < 0 ? NULL : TAKE_POINTER(tree);
}

int workspace_list_base_paths(const Stack *stack, const Workspace *workspace, Tree *base, Revision revision,
			      StringList *paths, Error *error)
{
	if (history_list_paths(stack, MIN(revision, workspace->base_revision), MAX(revision, workspace->base_revision),
			       paths, error) < 0)
		return -1;
	return workspace->base_overrides > 0 ? tree_list_top(base, workspace->base_overrides, paths, NULL, error) : 0;
}
