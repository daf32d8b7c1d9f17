#include "src/supervisor/spare.h"

#include "src/base/clock.h"

/* A spare keeps old layers alive, and does not know of toolchains that were installed since. */
#define SPARE_LIFE_MS (20 * SECOND_MS)

typedef enum SpareState {
	SPARE_PLANNED,
	SPARE_BUILDING,
	SPARE_BUILT, /* or failed to be: then `runtime` is NULL */
} SpareState;

struct Spare {
	SpareState state;
	Workspace workspace;
	Launch launch;
	Runtime *runtime;
	int64_t planned_ms;
};

static void spare_free(Sandbox *sandbox, Spare *spare)
{
	if (!spare)
		return;
	if (spare->state == SPARE_BUILT)
		launch_retire(sandbox, spare->runtime, spare->workspace.id);
	launch_clear(&spare->launch);
	free(spare);
}

/* Puts @next in the slot, and returns what was there, once that is no longer being built. */
static Spare *exchange(Sandbox *sandbox, size_t slot, Spare *next)
{
	HOLD(&sandbox->lock);

	while (sandbox->spares[slot] && sandbox->spares[slot]->state == SPARE_BUILDING)
		pthread_cond_wait(&sandbox->changed, &sandbox->lock);
	Spare *spare = sandbox->spares[slot];
	sandbox->spares[slot] = next;
	sandbox->spare_count += (size_t)(next != NULL) - (spare != NULL);
	return spare;
}

static bool fits(const Spare *spare, const Workspace *workspace, const Launch *launch)
{
	CommandEnd end;

	return spare && spare->runtime && layers_equal(&spare->workspace.mounted, &workspace->mounted) &&
	       spare->workspace.git_layer == workspace->git_layer && launch_equal(&spare->launch, launch) &&
	       runtime_next_event(spare->runtime, &end) == 0;
}

Runtime *spare_take(Sandbox *sandbox, Workspace *workspace, const Launch *launch)
{
	Spare *next = xmalloc(sizeof(Spare));
	Runtime *runtime = NULL;

	*next = (Spare){
		.workspace = *workspace,
		.launch = { settings_ref(launch->settings), xstrdup(launch->home), xstrdup(launch->search_path) },
		.planned_ms = monotonic_ms(),
	};
	next->workspace.id = ++sandbox->stack->last_workspace;
	Spare *spare = exchange(sandbox, workspace->ephemeral, next);
	if (fits(spare, workspace, launch)) {
		runtime = TAKE_POINTER(spare->runtime);
		workspace->id = TAKE(spare->workspace.id, 0);
	} else {
		workspace->id = ++sandbox->stack->last_workspace;
	}
	spare_free(sandbox, spare);
	supervisor_want_tick(sandbox->supervisor);
	return runtime;
}

static Spare *claim_planned(Sandbox *sandbox)
{
	HOLD(&sandbox->lock);

	for (size_t slot = 0; slot < ARRAY_SIZE(sandbox->spares); slot++) {
		Spare *spare = sandbox->spares[slot];
		if (spare && spare->state == SPARE_PLANNED) {
			spare->state = SPARE_BUILDING;
			return spare;
		}
	}
	return NULL;
}

static void build(void *argument)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = argument;
	Spare *spare = claim_planned(sandbox);
	Error ignored;

	if (!spare)
		return;
	/* Whatever fails here will fail again, with someone to tell, when a session is asked for. */
	Runtime *runtime = launch_runtime(sandbox, &spare->workspace, &spare->launch, &ignored);
	HOLD(&sandbox->lock);
	spare->runtime = runtime;
	spare->state = SPARE_BUILT;
	pthread_cond_broadcast(&sandbox->changed);
}

void spare_build(Sandbox *sandbox)
{
	jobs_add(sandbox->supervisor->jobs, JOB_INTERNAL, build, sandbox_ref(sandbox));
}

void spare_list(Sandbox *sandbox, WorkspaceList *workspaces)
{
	HOLD(&sandbox->lock);

	for (size_t slot = 0; slot < ARRAY_SIZE(sandbox->spares); slot++)
		if (sandbox->spares[slot])
			*ARRAY_PUSH(workspaces) = sandbox->spares[slot]->workspace;
}

void spare_expire(Sandbox *sandbox, bool all)
{
	for (size_t slot = 0; slot < ARRAY_SIZE(sandbox->spares); slot++) {
		pthread_mutex_lock(&sandbox->lock);
		const Spare *spare = sandbox->spares[slot];
		bool expired = spare && (all || monotonic_ms() - spare->planned_ms > SPARE_LIFE_MS);
		pthread_mutex_unlock(&sandbox->lock);
		if (!expired)
			continue;
		spare_free(sandbox, exchange(sandbox, slot, NULL));
		sandbox_want_tidy(sandbox, TIDY_COLLECT);
	}
}
