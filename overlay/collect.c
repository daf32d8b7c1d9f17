#include "overlay/collect.h"

#include "overlay/fork/checkpoint.h"
#include "overlay/last_update.h"
#include "overlay/layer.h"
#include "overlay/marked.h"
#include "overlay/pin.h"
#include "overlay/units/ledger.h"
#include "src/base/file.h"
#include "src/base/shortage.h"

/* What the holders that come and go need now. */
typedef struct Needed {
	Holdings holdings;
	Numbers git_layers;
	Revision revision; /* the oldest that a session began on */
} Needed;

void holdings_clear(Holdings *holdings)
{
	numbers_clear(&holdings->layers);
	numbers_clear(&holdings->sessions);
}

void holdings_add(Holdings *holdings, const Workspace *workspace)
{
	*ARRAY_PUSH(&holdings->sessions) = workspace->id;
	*ARRAY_PUSH(&holdings->layers) = workspace->git_layer;
	*ARRAY_PUSH(&holdings->layers) = workspace->conflict_layer;
	numbers_add_layers(&holdings->layers, &workspace->sealed);
	numbers_add_layers(&holdings->layers, &workspace->mounted);
	if (!layers_equal(&workspace->base, &workspace->mounted))
		numbers_add_layers(&holdings->layers, &workspace->base);
}

void holdings_add_git_sources(Holdings *holdings, const Stack *stack, Numbers *git_layers)
{
	numbers_sort(git_layers);
	ARRAY_FOREACH(id, git_layers)
		*ARRAY_PUSH(&holdings->layers) = stack_git_source(stack, (LayerId)*id);
}

void collector_clear(Collector *collector)
{
	holdings_clear(&collector->suspects);
	holdings_clear(&collector->lasting);
}

void collected_clear(Collected *collected)
{
	strlist_clear(&collected->sessions);
}

static void needed_clear(Needed *needed)
{
	holdings_clear(&needed->holdings);
	numbers_clear(&needed->git_layers);
}

static void need_layers(void *needed, const LayerList *layers)
{
	numbers_add_layers(&((Needed *)needed)->holdings.layers, layers);
}

static void need_workspace(void *context, const Workspace *workspace)
{
	Needed *needed = context;

	holdings_add(&needed->holdings, workspace);
	*ARRAY_PUSH(&needed->git_layers) = workspace->git_layer;
	needed->revision = MIN(needed->revision, workspace->mounted_revision);
}

static int find_needed(Collector *collector, const Stack *stack, const WorkspaceList *unrecorded, Needed *needed,
		       Error *error)
{
	_cleanup_(strlist_clear) StringList lists = { 0 };

	still_collect(stack);
	if (workspace_list_in_flux(stack, need_workspace, needed, error) < 0)
		return -1;
	ARRAY_FOREACH(workspace, unrecorded)
		need_workspace(needed, workspace);
	holdings_add_git_sources(&needed->holdings, stack, &needed->git_layers);
	need_layers(needed, &stack->state.head);
	need_layers(needed, &stack->state.seen);
	*ARRAY_PUSH(&needed->holdings.layers) = stack->state.git_layer;
	collector->expiry.needed = MIN(collector->expiry.needed, needed->revision);
	if ((collector->expires && history_expire(stack, &collector->expiry, error) < 0) ||
	    last_update_list_layers_in_flux(stack, &lists, error) < 0 || marked_list_layers(stack, &lists, error) < 0 ||
	    ledger_list_layers(stack, &lists, error) < 0)
		return -1;
	collector->expires = false;
	numbers_add_texts(&needed->holdings.layers, &lists);
	return 0;
}

/* What was made since the last time comes under suspicion, unless a lasting holder has it already. */
static int update_suspects(Collector *collector, const Stack *stack, Error *error)
{
	_cleanup_(strlist_clear) StringList layers = { 0 };
	Holdings *suspects = &collector->suspects;

	if (history_list_layers(stack, collector->last_revision, 0, &layers, error) < 0)
		return -1;
	numbers_add_texts(&collector->lasting.layers, &layers);
	collector->last_revision = stack->state.revision;
	while (collector->last_layer < stack->last_layer)
		*ARRAY_PUSH(&suspects->layers) = ++collector->last_layer;
	while (collector->last_session < stack->last_workspace)
		*ARRAY_PUSH(&suspects->sessions) = ++collector->last_session;
	numbers_subtract(&suspects->layers, &collector->lasting.layers);
	numbers_subtract(&suspects->sessions, &collector->lasting.sessions);
	holdings_clear(&collector->lasting);
	return 0;
}

static bool exists(const Stack *stack, ShortText path)
{
	return faccessat(stack->fd, path.text, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Moves the suspects that are not needed to @garbage, and forgets those that have gone by other means. */
static void judge_suspects(Collector *collector, const Stack *stack, Holdings *needed, LayerId first_pinned,
			   Holdings *garbage)
{
	_cleanup_(holdings_clear) Holdings suspects = TAKE_STRUCT(collector->suspects);

	numbers_sort(&needed->layers);
	numbers_sort(&needed->sessions);
	ARRAY_FOREACH(id, &suspects.layers) {
		if (*id >= first_pinned || numbers_have(&needed->layers, *id))
			*ARRAY_PUSH(&collector->suspects.layers) = *id;
		else if (exists(stack, layer_path((LayerId)*id)))
			*ARRAY_PUSH(&garbage->layers) = *id;
	}
	ARRAY_FOREACH(id, &suspects.sessions) {
		if (numbers_have(&needed->sessions, *id))
			*ARRAY_PUSH(&collector->suspects.sessions) = *id;
		else if (exists(stack, workspace_path(*id)))
			*ARRAY_PUSH(&garbage->sessions) = *id;
	}
}

static int delete_garbage(const Stack *stack, const Holdings *garbage, Error *error)
{
	/* A power cut must not bring back a record that names what is deleted here. */
	if (garbage->sessions.count + garbage->layers.count > 0 && db_sync(stack->db, error) < 0)
		return -1;
	ARRAY_FOREACH(id, &garbage->sessions)
		stack_trash(stack, workspace_path(*id).text);
	ARRAY_FOREACH(id, &garbage->layers)
		if (layer_delete(stack, (LayerId)*id, error) < 0)
			return -1;
	return 0;
}

int collect_garbage(Collector *collector, Stack *stack, const WorkspaceList *unrecorded, Collected *collected,
		    Error *error)
{
	_cleanup_(needed_clear) Needed needed = { .revision = stack->state.applied };
	_cleanup_(holdings_clear) Holdings garbage = { 0 };

	/* In this order: a pin that is let go meanwhile has handed its layers to a record. */
	if (update_suspects(collector, stack, error) < 0)
		return -1;
	LayerId first_pinned = pins_list(stack, need_layers, &needed);
	if (find_needed(collector, stack, unrecorded, &needed, error) < 0 || shortage_check(error) < 0)
		return -1;
	judge_suspects(collector, stack, &needed.holdings, first_pinned, &garbage);
	if (delete_garbage(stack, &garbage, error) < 0)
		return -1;
	collected->layers += garbage.layers.count;
	return 0;
}
