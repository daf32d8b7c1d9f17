#include "overlay/collect.h"

#include "overlay/fork/checkpoint.h"
#include "overlay/fork/seal.h"
#include "overlay/history.h"
#include "overlay/last_update.h"
#include "overlay/layer.h"
#include "overlay/marked.h"
#include "overlay/pin.h"
#include "overlay/saved.h"
#include "overlay/units/ledger.h"
#include "src/base/clock.h"
#include "src/base/fault.h"
#include "src/base/file.h"

/* A set of numbers: of layers, or of sessions. */
typedef struct Numbers {
	int64_t *items;
	size_t count;
	size_t capacity;
} Numbers;

typedef struct Needed {
	Numbers layers;
	Numbers sessions;
	Revision revision; /* the oldest that a session began on */
} Needed;

static void needed_clear(Needed *needed)
{
	free(needed->layers.items);
	free(needed->sessions.items);
}

void collected_clear(Collected *collected)
{
	strlist_clear(&collected->sessions);
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void need_layers(Needed *needed, const LayerList *layers)
{
	for (size_t i = 0; i < layers->count; i++)
		*ARRAY_PUSH(&needed->layers) = layers->items[i];
}

static void need_pinned(void *needed, const LayerList *layers)
{
	need_layers(needed, layers);
}

static void need_workspace(const Stack *stack, Needed *needed, const Workspace *workspace)
{
	*ARRAY_PUSH(&needed->sessions) = workspace->id;
	*ARRAY_PUSH(&needed->layers) = workspace->git_layer;
	*ARRAY_PUSH(&needed->layers) = stack_git_source(stack, workspace->git_layer);
	*ARRAY_PUSH(&needed->layers) = workspace->conflict_layer;
	need_layers(needed, &workspace->sealed);
	need_layers(needed, &workspace->mounted);
	need_layers(needed, &workspace->base);
	needed->revision = MIN(needed->revision, workspace->mounted_revision);
}

int collect_measure(const Stack *stack, Error *error)
{
	_cleanup_(workspace_list_clear) WorkspaceList closed = { 0 };

	if (workspace_load_all(stack, true, &closed, error) < 0)
		return -1;
	ARRAY_FOREACH(workspace, &closed)
		if (workspace->disk_bytes < 0 &&
		    workspace_save_size(stack, workspace, seal_session_bytes(stack, workspace->id), error) < 0)
			return -1;
	return 0;
}

/* What keeping a closed one adds: sealed layers that an open or a later one holds too are there anyway. */
static int64_t bytes_added(const Stack *stack, const Workspace *workspace, const Needed *needed)
{
	int64_t bytes = workspace->disk_bytes;

	for (size_t i = 0; i < workspace->sealed.count && bytes > 0; i++) {
		ARRAY_FOREACH(id, &needed->layers) {
			if (*id == workspace->sealed.items[i]) {
				bytes -= (int64_t)seal_layer_bytes(stack, workspace->sealed.items[i]);
				break;
			}
		}
	}
	return MAX(bytes, 0);
}

static int expire_sessions(const Stack *stack, const Policy *policy, const CollectOptions *options, Needed *needed,
			   Collected *collected, Error *error)
{
	_cleanup_(workspace_list_clear) WorkspaceList closed = { 0 };
	int64_t bytes = 0;

	if (workspace_load_all(stack, true, &closed, error) < 0)
		return -1;
	for (size_t i = closed.count; i-- > 0;) {
		const Workspace *workspace = &closed.items[i];

		/* Those of the last closing stay even if they alone are past the budget: it may have been a slip. */
		bytes += bytes_added(stack, workspace, needed);
		if (workspace->closed_ms > options->closed_before_ms &&
		    (bytes <= policy->closed_budget ||
		     workspace->closed_ms == closed.items[closed.count - 1].closed_ms)) {
			need_workspace(stack, needed, workspace);
			continue;
		}
		/* On a full disk even a deletion cannot be recorded, until some of the files are gone. */
		if (workspace_forget(stack, workspace->id, error) < 0 &&
		    (error->code != ERROR_NO_SPACE || remove_tree(stack->fd, workspace_path(workspace->id).text) < 0 ||
		     workspace_forget(stack, workspace->id, error) < 0))
			return -1;
		FAULT_POINT("gc.session_forgotten");
		strlist_add(&collected->sessions, workspace->name);
	}
	return 0;
}

/* Appends those of the numbered entries in @directory, below @end, that are not in @needed. */
static int find_unneeded(const Stack *stack, const char *directory, int64_t end, Numbers *needed, Numbers *unneeded,
			 Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (stack_list(stack, directory, &names, error) < 0)
		return -1;
	array_sort(needed->items, needed->count, sizeof(int64_t), compare_numbers);
	ARRAY_FOREACH(name, &names) {
		int64_t number;

		if (parse_integer(*name, &number) && number < end &&
		    (needed->count == 0 ||
		     !bsearch(&number, needed->items, needed->count, sizeof(int64_t), compare_numbers)))
			*ARRAY_PUSH(unneeded) = number;
	}
	return 0;
}

static int find_needed(const Stack *stack, const Policy *policy, const CollectOptions *options, Needed *needed,
		       Collected *collected, Error *error)
{
	_cleanup_(workspace_list_clear) WorkspaceList open = { 0 };
	_cleanup_(strlist_clear) StringList lists = { 0 };
	_cleanup_(workspace_list_clear) WorkspaceList stills = { 0 };

	/* Open ones first: one that is closed meanwhile is then met twice, rather than not at all. */
	if (workspace_load_all(stack, false, &open, error) < 0)
		return -1;
	ARRAY_FOREACH(workspace, &open)
		need_workspace(stack, needed, workspace);
	if (expire_sessions(stack, policy, options, needed, collected, error) < 0 ||
	    still_collect(stack, &stills, error) < 0)
		return -1;
	ARRAY_FOREACH(still, &stills)
		need_workspace(stack, needed, still);
	collected->no_sessions = needed->sessions.count == 0;
	ARRAY_FOREACH(workspace, options->unrecorded)
		need_workspace(stack, needed, workspace);
	need_layers(needed, &stack->state.head);
	need_layers(needed, &stack->state.seen);
	*ARRAY_PUSH(&needed->layers) = stack->state.git_layer;
	if (history_expire(stack, wall_ms() - policy->keep_history_ms, needed->revision, error) < 0 ||
	    history_list_layers(stack, &lists, error) < 0 || last_update_list_layers(stack, &lists, error) < 0 ||
	    marked_list_layers(stack, &lists, error) < 0 || ledger_list_layers(stack, &lists, error) < 0)
		return -1;
	ARRAY_FOREACH(list, &lists) {
		const LayerList layers = layers_parse(*list);

		need_layers(needed, &layers);
	}
	return 0;
}

int collect_garbage(Stack *stack, const Policy *policy, const CollectOptions *options, Collected *collected,
		    Error *error)
{
	_cleanup_(needed_clear) Needed needed = { .revision = stack->state.applied };
	_cleanup_(needed_clear) Needed unneeded = { 0 };
	/* Before the records are read: a pin that is let go meanwhile has handed its layers to one. */
	LayerId first_pinned = pins_list(stack, need_pinned, &needed);

	if (find_needed(stack, policy, options, &needed, collected, error) < 0 ||
	    saved_expire(stack, options->closed_before_ms, error) < 0 ||
	    find_unneeded(stack, "sessions", INT64_MAX, &needed.sessions, &unneeded.sessions, error) < 0 ||
	    find_unneeded(stack, "layers", first_pinned, &needed.layers, &unneeded.layers, error) < 0)
		return -1;
	/* A power cut must not bring back a record that names what is deleted here. */
	if (unneeded.sessions.count + unneeded.layers.count > 0 && db_flush(stack->db, error) < 0)
		return -1;
	ARRAY_FOREACH(id, &unneeded.sessions)
		stack_trash(stack, workspace_path(*id).text);
	ARRAY_FOREACH(id, &unneeded.layers)
		if (layer_delete(stack, (LayerId)*id, error) < 0)
			return -1;
	collected->layers = unneeded.layers.count;
	return 0;
}
