#include "overlay/fork/seal.h"

#include <inttypes.h>
#include <stdio.h>

#include "overlay/durable.h"
#include "overlay/fork/pile.h"
#include "overlay/layer.h"
#include "overlay/numbers.h"
#include "overlay/provisional.h"
#include "src/base/fault.h"
#include "src/base/path.h"

/* A link in layers/N whose text is the session's id, a colon, and the sealed layers that N is to lie on. */
#define OWNER_LINK "owner"
#define DEPTH_MAX 32
/* The lower ones are left alone, since the first are most often the large ones. */
#define JOINED_AT_ONCE 16

static char *upper_path(const Workspace *workspace)
{
	return path_join(workspace_path(workspace->id).text, WORKSPACE_UPPER);
}

static int open_directory(const Stack *stack, const char *path, Error *error)
{
	int fd = open_beneath(stack->fd, path, O_RDONLY | O_DIRECTORY, 0);

	return fd < 0 ? error_errno(error, "cannot open %s/%s", stack->directory, path) : fd;
}

static int holds_entries(const Stack *stack, const char *path, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_close_ int fd = open_directory(stack, path, error);

	if (fd < 0)
		return -1;
	return list_directory(fd, &names) < 0 ? error_errno(error, "cannot list %s", path) : names.count > 0;
}

int seal_is_due(const Stack *stack, const Workspace *workspace, Error *error)
{
	_cleanup_free_ char *path = upper_path(workspace);

	return holds_entries(stack, path, error);
}

static char *owner_text(const Workspace *workspace)
{
	_cleanup_free_ char *beneath = layers_format(&workspace->sealed);

	return xasprintf("%" PRId64 ":%s", workspace->id, beneath);
}

static int record_seal(const Stack *stack, Workspace *workspace, LayerId id, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	Workspace next = *workspace;

	if (layers_push(&next.sealed, id, error) < 0 ||
	    transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
	    db_run(stack->db, "INSERT INTO layers VALUES (?, 0)", DB_VALUES(DB_INT(id)), error) < 0 ||
	    db_run(stack->db, "INSERT INTO unsettled_seals VALUES (?, ?)", DB_VALUES(DB_INT(id), DB_INT(workspace->id)),
		   error) < 0 ||
	    workspace_save(stack, &next, error) < 0 || transaction_commit(&transaction, error) < 0)
		return -1;
	*workspace = next;
	return 0;
}

/* Begins a layer, and opens its empty tree. */
static int begin(LayerWriter *writer, Stack *stack, Error *error)
{
	_cleanup_free_ char *path = layer_begin_raw(writer, stack, error);

	if (!path)
		return -1;
	if (mkdirat(writer->fd, "tree", 0755) < 0)
		return error_errno(error, "cannot make a layer in %s", path);
	return open_directory(stack, layer_tree_path(writer->id).text, error);
}

/* Makes the directory @path, with the mode of @model. */
static int make_alike(const Stack *stack, const char *path, const char *model)
{
	struct stat status;

	if (fstatat(stack->fd, model, &status, 0) < 0 || make_directories(stack->fd, path, 0700) < 0)
		return -1;
	return fchmodat(stack->fd, path, status.st_mode & ALLPERMS, 0);
}

int seal_make_upper(const Stack *stack, const Workspace *workspace, const Workspace *model, Error *error)
{
	_cleanup_free_ char *upper = upper_path(workspace);
	_cleanup_free_ char *other = upper_path(model);

	return make_alike(stack, upper, other) < 0 ? error_errno(error, "cannot make %s/%s", stack->directory, upper)
						   : 0;
}

int seal_by_rename(Stack *stack, Workspace *workspace, Error *error)
{
	const LayerId id = ++stack->last_layer;
	const ShortText tree = layer_tree_path(id);
	_cleanup_free_ char *upper = upper_path(workspace);
	_cleanup_free_ char *directory = path_join(stack->directory, layer_path(id).text);
	_cleanup_free_ char *link = path_join(layer_path(id).text, OWNER_LINK);
	_cleanup_free_ char *owner = owner_text(workspace);

	/* The link comes first, so that no wait for the disk is needed: wherever the rename survives, it does too. */
	int result = make_alike(stack, tree.text, upper) < 0 || symlinkat(owner, stack->fd, link) < 0
			     ? error_errno(error, "cannot seal the files of %s", workspace->name)
			     : record_seal(stack, workspace, id, error);
	if (result < 0) {
		if (unlinkat(stack->fd, link, 0) == 0 || errno == ENOENT)
			remove_tree(stack->fd, layer_path(id).text);
		return -1;
	}
	FAULT_POINT("seal.recorded");
	/* The files move last, so that no failure has to move them back. Without them the layer is merely empty. */
	if (renameat2(stack->fd, upper, stack->fd, tree.text, RENAME_EXCHANGE) < 0)
		return error_errno(error, "cannot seal the files of %s", workspace->name);
	/* Or a power cut could leave a checkpoint on the layer as it was before, empty. */
	db_rest_on(stack->db, directory);
	FAULT_POINT("seal.renamed");
	return 0;
}

static int recover_layer(const Stack *stack, LayerId id, Error *error)
{
	_cleanup_free_ char *link = path_join(layer_path(id).text, OWNER_LINK);
	_cleanup_free_ char *owner = read_link(stack->fd, link);
	Workspace workspace;
	int found = owner ? workspace_load(stack, strtoll(owner, NULL, 10), &workspace, error) : 0;

	if (found <= 0)
		return found;
	_cleanup_free_ char *expected = owner_text(&workspace);
	return text_equal(owner, expected) ? record_seal(stack, &workspace, id, error) : 0;
}

/* Reads the first one after *@layer. 0 after the last. */
static int next_unsettled(const Stack *stack, LayerId *layer, int64_t *workspace, Error *error)
{
	_cleanup_query_ Query query = db_query(
		stack->db, "SELECT layer, workspace FROM unsettled_seals WHERE layer > ? ORDER BY layer LIMIT 1",
		DB_VALUES(DB_INT(*layer)));

	if (!query_next(&query))
		return query_check(&query, error);
	*layer = (LayerId)query_int(&query, 0);
	*workspace = query_int(&query, 1);
	return 1;
}

int seal_settle(const Stack *stack, Error *error)
{
	LayerId layer = 0;
	int64_t workspace = 0;
	int found;

	while ((found = next_unsettled(stack, &layer, &workspace, error)) > 0) {
		_cleanup_(strlist_clear) StringList directories = { 0 };

		strlist_add(&directories, "layers");
		strlist_add(&directories, layer_path(layer).text);
		strlist_add(&directories, workspace_path(workspace).text);
		if (durable_wait(stack->fd, &directories) < 0)
			return error_errno(error, "cannot write a layer to %s", stack->layer_directory);
		if (db_run(stack->db, "DELETE FROM unsettled_seals WHERE layer = ?", DB_VALUES(DB_INT(layer)), error) <
		    0)
			return -1;
	}
	return found;
}

/* Where a power cut has left the record and taken the layer, the files are still in the upper directory. */
static int seal_again(const Stack *stack, LayerId id, const Workspace *workspace, Error *error)
{
	const ShortText tree = layer_tree_path(id);
	_cleanup_free_ char *upper = upper_path(workspace);
	_cleanup_free_ char *link = path_join(layer_path(id).text, OWNER_LINK);
	_cleanup_free_ char *owner = owner_text(workspace);
	int64_t holders;

	if (faccessat(stack->fd, tree.text, F_OK, 0) == 0 || errno != ENOENT)
		return 0;
	if (db_get_int(stack->db, "SELECT count(*) FROM workspaces WHERE instr(' ' || sealed || ' ', ' ' || ? || ' ')",
		       DB_VALUES(DB_INT(id)), &holders, error) < 0)
		return -1;
	/* Then a collection has taken it, and what the upper directory holds is later work. */
	if (holders == 0)
		return 0;
	if (make_directories(stack->fd, upper, 0755) < 0 ||
	    make_directories(stack->fd, layer_path(id).text, 0700) < 0 ||
	    (symlinkat(owner, stack->fd, link) < 0 && errno != EEXIST) ||
	    renameat(stack->fd, upper, stack->fd, tree.text) < 0 || make_alike(stack, upper, tree.text) < 0)
		return error_errno(error, "cannot seal %s/%s again after a power cut", stack->directory, upper);
	return 0;
}

static int recover_renames(const Stack *stack, Error *error)
{
	Workspace workspace = { 0 };
	LayerId layer = 0;
	int found;

	while ((found = next_unsettled(stack, &layer, &workspace.id, error)) > 0)
		if (seal_again(stack, layer, &workspace, error) < 0)
			return -1;
	return found;
}

int seal_recover(const Stack *stack, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(strlist_clear) StringList ids = { 0 };
	_cleanup_(numbers_clear) Numbers unrecorded = { 0 };
	_cleanup_(numbers_clear) Numbers recorded = { 0 };

	if (recover_renames(stack, error) < 0 || stack_list(stack, "layers", &names, error) < 0 ||
	    db_get_strings(stack->db, "SELECT id FROM layers", NULL, &ids, error) < 0)
		return -1;
	numbers_add_texts(&unrecorded, &names);
	numbers_add_texts(&recorded, &ids);
	numbers_subtract(&unrecorded, &recorded);
	ARRAY_FOREACH(id, &unrecorded)
		if (recover_layer(stack, (LayerId)*id, error) < 0)
			return -1;
	return 0;
}

int seal_by_copy(Stack *stack, const Workspace *workspace, LayerList *sealed, Error *error)
{
	_cleanup_layer_ LayerWriter writer = { 0 };
	_cleanup_free_ char *path = upper_path(workspace);
	_cleanup_close_ int upper = open_directory(stack, path, error);
	_cleanup_close_ int tree = upper < 0 ? -1 : begin(&writer, stack, error);
	LayerId id;

	writer.scratch = true;
	if (tree < 0 || pile_copy(upper, tree, error) < 0 || layer_commit(&writer, &id, error) < 0)
		return -1;
	return layers_push(sealed, id, error);
}

int seal_make_durable(const Stack *stack, LayerId id, Error *error)
{
	_cleanup_(strlist_clear) StringList parents = { 0 };
	_cleanup_close_ int layer = open_directory(stack, layer_path(id).text, error);

	if (layer < 0 || provisional_settle(stack, error) < 0)
		return -1;
	strlist_add(&parents, "layers");
	if (durable_wait_copy(layer) < 0 || durable_wait(stack->fd, &parents) < 0)
		return error_errno(error, "cannot write a layer to %s", stack->layer_directory);
	return 0;
}

static int open_layer(const Stack *stack, LayerId id, Written *layers, Error *error)
{
	return id == 0 ? 0 : (*ARRAY_PUSH(layers) = open_directory(stack, layer_tree_path(id).text, error));
}

int seal_join_if_deep(Stack *stack, Workspace *workspace, Error *error)
{
	_cleanup_(written_clear) Written layers = { 0 };
	_cleanup_layer_ LayerWriter writer = { 0 };
	LayerList *sealed = &workspace->sealed;
	int result = 0;
	LayerId id;

	if (sealed->count < DEPTH_MAX)
		return 0;
	for (size_t i = 0; i < sealed->count && result >= 0; i++)
		result = open_layer(stack, sealed->items[i], &layers, error);
	if (result >= 0)
		result = open_layer(stack, workspace->git_layer, &layers, error);
	for (size_t i = 0; i < workspace->mounted.count && result >= 0; i++)
		result = open_layer(stack, workspace->mounted.items[i], &layers, error);
	_cleanup_close_ int tree = result < 0 ? -1 : begin(&writer, stack, error);
	writer.scratch = true;
	if (tree < 0 || pile_join(&layers, JOINED_AT_ONCE, tree, error) < 0 ||
	    seal_make_durable(stack, writer.id, error) < 0 || layer_commit(&writer, &id, error) < 0)
		return error_context(error, "cannot join the layers of %s", workspace->name);
	sealed->count -= JOINED_AT_ONCE - 1;
	memmove(sealed->items + 1, sealed->items + JOINED_AT_ONCE, (sealed->count - 1) * sizeof(LayerId));
	sealed->items[0] = id;
	return 0;
}

int seal_list_held(const Stack *stack, int64_t workspace, StringList *layers, Error *error)
{
	_cleanup_query_ Query query = db_query(stack->db,
					       "SELECT sealed FROM workspaces WHERE id = ?1"
					       " OR id IN (SELECT still FROM checkpoints WHERE workspace = ?1)",
					       DB_VALUES(DB_INT(workspace)));

	while (query_next(&query)) {
		const LayerList sealed = layers_parse(query_text(&query, 0));

		for (size_t i = 0; i < sealed.count; i++)
			strlist_take(layers, xasprintf("%" PRIu32, sealed.items[i]));
	}
	strlist_sort_paths(layers);
	return query_check(&query, error);
}

uint64_t seal_layer_bytes(const Stack *stack, LayerId id)
{
	int64_t bytes = 0;
	Error ignored;

	if (db_get_int(stack->db, "SELECT bytes FROM sealed_sizes WHERE layer = ?", DB_VALUES(DB_INT(id)), &bytes,
		       &ignored) == 0 &&
	    bytes > 0)
		return (uint64_t)bytes;
	/* A layer is recorded before its files move in, and its size until then must not be kept. */
	if (holds_entries(stack, layer_tree_path(id).text, &ignored) == 0)
		return 0;
	uint64_t walked = disk_usage(stack->fd, layer_tree_path(id).text);
	db_run(stack->db, "INSERT OR REPLACE INTO sealed_sizes VALUES (?, ?)", DB_VALUES(DB_INT(id), DB_INT(walked)),
	       &ignored);
	return walked;
}

uint64_t seal_session_bytes(const Stack *stack, int64_t workspace)
{
	_cleanup_(strlist_clear) StringList layers = { 0 };
	Error ignored;

	/* Listed first: what is sealed meanwhile is then missed once, rather than counted twice against a limit. */
	seal_list_held(stack, workspace, &layers, &ignored);
	uint64_t bytes = disk_usage(stack->fd, workspace_path(workspace).text);
	ARRAY_FOREACH(layer, &layers)
		bytes += seal_layer_bytes(stack, (LayerId)strtoul(*layer, NULL, 10));
	return bytes;
}
