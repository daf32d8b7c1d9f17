/* The operations on a sandbox's layers: layers and squash. */
#include "overlay/history.h"
#include "src/base/file.h"
#include "src/supervisor/manage/handlers.h"
#include "src/supervisor/spare.h"
#include "src/supervisor/tidy.h"
#include "src/supervisor/usage/budget.h"

#define NAMED_SESSIONS_MAX 8

/* All that can hold a layer, as of one moment. Starts as { 0 }. */
typedef struct Holders {
	StackState state;
	StringList layers; /* the numbers of all that there are */
	StringList history;
	WorkspaceList open;
	WorkspaceList closed;
	WorkspaceList spares;
} Holders;

static void holders_clear(Holders *holders)
{
	strlist_clear(&holders->layers);
	strlist_clear(&holders->history);
	workspace_list_clear(&holders->open);
	workspace_list_clear(&holders->closed);
	workspace_list_clear(&holders->spares);
}

static int holders_load(Holders *holders, Request *request, Error *error)
{
	const Stack *stack = request->sandbox->stack;
	HOLD(&request->sandbox->stack_lock);

	request_try_sync(request);
	holders->state = stack->state;
	spare_list(request->sandbox, &holders->spares);
	if (stack_list(stack, "layers", &holders->layers, error) < 0 ||
	    history_list_layers(stack, 0, 0, &holders->history, error) < 0 ||
	    workspace_load_all(stack, false, &holders->open, error) < 0)
		return -1;
	return workspace_load_all(stack, true, &holders->closed, error);
}

static bool has_layer(const LayerList *layers, LayerId id)
{
	for (size_t i = 0; i < layers->count; i++)
		if (layers->items[i] == id)
			return true;
	return false;
}

/* Appends the first few names to @names, unless that is NULL. */
static size_t count_holding(const WorkspaceList *workspaces, LayerId id, Json *names)
{
	size_t count = 0;

	ARRAY_FOREACH(workspace, workspaces) {
		if (!has_layer(&workspace->mounted, id) && !has_layer(&workspace->base, id) &&
		    !has_layer(&workspace->sealed, id) && workspace->git_layer != id && workspace->conflict_layer != id)
			continue;
		if (++count <= NAMED_SESSIONS_MAX && names)
			json_append(names, json_new_string(workspace->name));
	}
	return count;
}

static Json *describe_layer(const Stack *stack, const Holders *holders, LayerId id)
{
	_cleanup_free_ char *number = xasprintf("%u", id);
	Json *names = json_new(JSON_ARRAY);
	size_t sessions = count_holding(&holders->open, id, names);
	const struct {
		const char *name;
		bool holds;
	} kinds[] = {
		{ "head", has_layer(&holders->state.head, id) },
		{ "checkout", has_layer(&holders->state.seen, id) },
		{ "git", holders->state.git_layer == id },
		{ "history", strlist_contains(&holders->history, number) },
		{ "session", sessions > 0 },
		{ "closed_session", count_holding(&holders->closed, id, NULL) > 0 },
		{ "spare", count_holding(&holders->spares, id, NULL) > 0 },
	};
	Json *item = json_new(JSON_OBJECT);

	json_set_integer(item, "id", id);
	json_set_integer(item, "bytes", (int64_t)disk_usage(stack->fd, layer_path(id).text));
	Json *held_by = json_set(item, "held_by", json_new(JSON_ARRAY));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].holds)
			json_append(held_by, json_new_string(kinds[i].name));
	json_set(item, "sessions", names);
	json_set_integer(item, "session_count", (int64_t)sessions);
	return item;
}

static int newest_first(const void *a, const void *b)
{
	return (*(const LayerId *)a < *(const LayerId *)b) - (*(const LayerId *)a > *(const LayerId *)b);
}

int op_layers(Request *request, Error *error)
{
	_cleanup_(holders_clear) Holders holders = { 0 };
	const LayerList *head = &holders.state.head;
	size_t budget = BUDGET_BYTES;
	int64_t number;

	if (request->sandbox && holders_load(&holders, request, error) < 0)
		return -1;
	_cleanup_free_ LayerId *order = xcalloc(head->count + holders.layers.count + 1, sizeof(LayerId));
	size_t count = head->count;
	memcpy(order, head->items, count * sizeof(LayerId));
	ARRAY_FOREACH(name, &holders.layers)
		if (parse_integer(*name, &number) && !has_layer(head, (LayerId)number))
			order[count++] = (LayerId)number;
	array_sort(order + head->count, count - head->count, sizeof(LayerId), newest_first);

	json_set_integer(request->result, "revision", holders.state.revision);
	Json *array = json_set(request->result, "layers", json_new(JSON_ARRAY));
	for (size_t i = 0; request->sandbox && i < count; i++)
		if (!budget_append(array, describe_layer(request->sandbox->stack, &holders, order[i]), &budget))
			break;
	budget_note_omitted(request->result, "layers", count);
	return 0;
}

static StackState current_state(Request *request, bool sync)
{
	HOLD(&request->sandbox->stack_lock);

	if (sync)
		request_try_sync(request);
	return request->sandbox->stack->state;
}

int op_squash(Request *request, Error *error)
{
	StackState before = { 0 };
	StackState after = { 0 };

	if (request->sandbox) {
		before = current_state(request, true);
		if (tidy_squash_head(request->sandbox, error) < 0)
			return -1;
		after = current_state(request, false);
	}
	json_set_integer(request->result, "revision", after.revision);
	json_set_integer(request->result, "layers_before", (int64_t)before.head.count);
	json_set_integer(request->result, "layers_after", (int64_t)after.head.count);
	return 0;
}
