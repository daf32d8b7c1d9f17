#include "overlay/stack.h"
#include "overlay/db_inspect.h"

#include <inttypes.h>
#include <stdio.h>

#include "overlay/git/own_layer.h"
#include "overlay/schema.h"
#include "overlay/verify/strays.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

int layers_push(LayerList *layers, LayerId id, Error *error)
{
	if (id == 0)
		return 0;
	if (layers->count == LAYERS_MAX) {
		error_set(error, ERROR_LIMIT, "the stack has %d layers, and they could not be squashed", LAYERS_MAX);
		return error_hint(error, "run 'ephrun gc' to see why");
	}
	memmove(layers->items + 1, layers->items, layers->count++ * sizeof(LayerId));
	layers->items[0] = id;
	return 0;
}

char *layers_format(const LayerList *layers)
{
	Buffer text = { 0 };

	for (size_t i = 0; i < layers->count; i++)
		buffer_printf(&text, "%s%" PRIu32, i > 0 ? " " : "", layers->items[i]);
	return buffer_take(&text);
}

LayerList layers_parse(const char *text)
{
	LayerList layers = { 0 };

	for (char *end; layers.count < LAYERS_MAX; text = end) {
		LayerId id = (LayerId)strtoul(text, &end, 10);
		if (id == 0)
			break;
		layers.items[layers.count++] = id;
	}
	return layers;
}

GitHead git_head_from(const char *branch, const char *commit)
{
	GitHead head;

	snprintf(head.branch, sizeof(head.branch), "%s", branch);
	snprintf(head.commit, sizeof(head.commit), "%s", commit);
	return head;
}

static ShortText numbered_path(const char *directory, int64_t number, const char *rest)
{
	ShortText path;

	snprintf(path.text, sizeof(path.text), "%s/%" PRId64 "%s", directory, number, rest);
	return path;
}

ShortText layer_path(LayerId id)
{
	return numbered_path("layers", id, "");
}

ShortText layer_tree_path(LayerId id)
{
	return numbered_path("layers", id, "/tree");
}

ShortText workspace_path(int64_t id)
{
	return numbered_path("sessions", id, "");
}

int stack_list(const Stack *stack, const char *directory, StringList *names, Error *error)
{
	_cleanup_close_ int fd = openat(stack->fd, directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || list_directory(fd, names) < 0)
		return error_errno(error, "cannot list %s/%s", stack->directory, directory);
	return 0;
}

/* Debris has numbers that no record knows, so both places are asked. */
static int last_number(const Stack *stack, const char *directory, const char *sql, int64_t *last, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (db_get_int(stack->db, sql, NULL, last, error) < 0 || stack_list(stack, directory, &names, error) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		int64_t number;
		if (parse_integer(*name, &number))
			*last = MAX(*last, number);
	}
	return 0;
}

int stack_read_head(const Stack *stack, Revision *revision, LayerList *head, Error *error)
{
	_cleanup_query_ Query query = db_query(stack->db, "SELECT revision, head FROM stack", NULL);
	bool found = query_next(&query);

	/* Before the first snapshot there is no row. */
	*revision = found ? query_int(&query, 0) : 0;
	*head = found ? layers_parse(query_text(&query, 1)) : (LayerList){ 0 };
	return query_check(&query, error);
}

static int load_state(Stack *stack, Error *error)
{
	_cleanup_query_ Query query = db_query(
		stack->db,
		"SELECT revision, head, seen, applied, origin_branch, origin_commit, git_layer, git_digest FROM stack",
		NULL);

	if (query_next(&query))
		stack->state = (StackState){
			.revision = query_int(&query, 0),
			.head = layers_parse(query_text(&query, 1)),
			.seen = layers_parse(query_text(&query, 2)),
			.applied = query_int(&query, 3),
			.origin = git_head_from(query_text(&query, 4), query_text(&query, 5)),
			.git_layer = (LayerId)query_int(&query, 6),
			.git_digest = (uint64_t)query_int(&query, 7),
		};
	return query_check(&query, error);
}

static int make_layout(Stack *stack, Error *error)
{
	static const char *const directories[] = { "layers", "objects", "sessions", "saved", "trash" };

	if (make_directories(AT_FDCWD, stack->directory, 0700) < 0)
		return error_errno(error, "cannot make %s", stack->directory);
	stack->fd = open(stack->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (stack->fd < 0)
		return error_errno(error, "cannot open %s", stack->directory);
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (make_directories(stack->fd, directories[i], 0700) < 0)
			return error_errno(error, "cannot make %s/%s", stack->directory, directories[i]);
	return 0;
}

/* For a stack with no records yet. */
static int begin_afresh(const Stack *stack, const char *records, Error *error)
{
	static const char *const directories[] = { ".", "..", "../.." };
	_cleanup_(strlist_clear) StringList sessions = { 0 };

	if (stack_list(stack, "sessions", &sessions, error) < 0)
		return -1;
	/* With new, empty records they would all count as debris. */
	if (sessions.count > 0) {
		error_set(error, ERROR_FAILED, "%s is missing, though sessions are stored beside it", records);
		return error_hint(error, "put it back; or copy what you need from sessions/*/upper there, and delete "
					 "the sandbox with 'ephrun sandbox rm --force'");
	}
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		_cleanup_close_ int fd = openat(stack->fd, directories[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0 && fsync(fd) < 0 && errno != EINVAL)
			return error_errno(error, "cannot write %s to the disk", stack->directory);
	}
	return 0;
}

static int load(Stack *stack, const char *const *more_schemas, Error *error)
{
	_cleanup_free_ char *path = path_join(stack->directory, "records.db");
	_cleanup_(strlist_clear) StringList schemas = { 0 };
	int64_t layer;
	int64_t workspace;

	strlist_add(&schemas, stack_schema);
	for (; more_schemas && *more_schemas; more_schemas++)
		strlist_add(&schemas, *more_schemas);
	if (db_check_format(path, error) < 0 || make_layout(stack, error) < 0 ||
	    (access(path, F_OK) < 0 && begin_afresh(stack, path, error) < 0))
		return -1;
	stack->db = db_open(path, (const char *const *)schemas.items, error);
	if (!stack->db || load_state(stack, error) < 0 ||
	    last_number(stack, "layers", "SELECT max(id) FROM layers", &layer, error) < 0 ||
	    last_number(stack, "sessions", "SELECT max(id) FROM workspaces", &workspace, error) < 0)
		return -1;
	stack->last_layer = (LayerId)layer;
	stack->last_workspace = workspace;
	return 0;
}

Stack *stack_open(const char *directory, const char *const *more_schemas, Error *error)
{
	Stack *stack = xcalloc(1, sizeof(Stack));

	stack->fd = -1;
	pthread_mutex_init(&stack->pins_lock, NULL);
	stack->directory = xstrdup(directory);
	stack->layer_directory = path_join(directory, "layers");
	stack->pool = path_join(directory, "objects");
	if (load(stack, more_schemas, error) == 0)
		return stack;
	stack_close(stack);
	return NULL;
}

void stack_close(Stack *stack)
{
	if (!stack)
		return;
	db_close(stack->db);
	close_fd(&stack->fd);
	free(stack->directory);
	free(stack->layer_directory);
	free(stack->pool);
	free(stack);
}

int stack_commit(Stack *stack, Transaction *transaction, const StackState *state, Error *error)
{
	_cleanup_free_ char *head = layers_format(&state->head);
	_cleanup_free_ char *seen = layers_format(&state->seen);

	if (shortage_check(error) < 0 ||
	    db_run(stack->db, "INSERT OR REPLACE INTO stack VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?)",
		   DB_VALUES(DB_INT(state->revision), DB_TEXT(head), DB_TEXT(seen), DB_INT(state->applied),
			     DB_TEXT(state->origin.branch), DB_TEXT(state->origin.commit), DB_INT(state->git_layer),
			     DB_INT(state->git_digest)),
		   error) < 0 ||
	    transaction_commit(transaction, error) < 0)
		return -1;
	strays_mark_published(stack, state);
	stack->state = *state;
	return 0;
}

int stack_add_layers(const Stack *stack, Tree *tree, const LayerList *layers, Error *error)
{
	for (size_t i = 0; i < layers->count; i++) {
		if (tree_add(tree, stack->fd, layer_tree_path(layers->items[i]).text, TREE_LAYER, error) == 0)
			continue;
		if (error->errnum == ENOENT)
			error_format_hint(error, "run 'ephrun doctor --store'");
		return error_context(error, "the store in %s", stack->directory);
	}
	return 0;
}

Tree *stack_tree(const Stack *stack, const LayerList *layers, Error *error)
{
	_cleanup_tree_ Tree *tree = tree_new();

	return stack_add_layers(stack, tree, layers, error) < 0 ? NULL : TAKE_POINTER(tree);
}

LayerId stack_git_source(const Stack *stack, LayerId git_layer)
{
	_cleanup_free_ char *name = git_layer ? own_layer_source(stack->fd, layer_path(git_layer).text) : NULL;

	return name ? (LayerId)strtoul(name, NULL, 10) : git_layer;
}

GitState *stack_git_state(const Stack *stack, LayerId git_layer)
{
	if (git_layer == 0)
		return NULL;
	_cleanup_free_ char *directory = path_join(stack->directory, layer_path(git_layer).text);
	return git_state_open(directory, stack->pool);
}

void stack_trash(const Stack *stack, const char *path)
{
	_cleanup_free_ char *target = path_join("trash", random_hex(16).text);

	/* Even a rename can need room on a full disk. */
	if (renameat(stack->fd, path, stack->fd, target) < 0)
		remove_tree(stack->fd, path);
}

void stack_empty_trash(const Stack *stack)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	Error ignored;

	stack_list(stack, "trash", &names, &ignored);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *path = path_join("trash", *name);
		FAULT_POINT("gc.deleting");
		remove_tree(stack->fd, path);
	}
}
