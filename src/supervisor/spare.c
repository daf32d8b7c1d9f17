#include "src/supervisor/spare.h"

#include <poll.h>

#include "src/base/clock.h"

/* A spare keeps old layers alive, and does not know of toolchains that were installed since. */
#define SPARE_LIFE_MS (20 * SECOND_MS)
/* Building one is mostly waiting for the kernel, so when starts come this close together, several are built at once. */
#define BURST_MS 25
#define BURST_SPARES 3
/* Otherwise the new command goes first: building beside it would make a short one a quarter slower. */
#define HEAD_START_MS 3

typedef enum SpareState {
	SPARE_PLANNED,
	SPARE_BUILDING,
	SPARE_BUILT, /* or failed to be: then `runtime` is NULL */
} SpareState;

struct Spare {
	SpareState state;
	Workspace workspace;
	bool own_branch;
	bool in_burst;
	Launch launch;
	Runtime *runtime;
	int64_t planned_ms;
};

static void spare_free(Sandbox *sandbox, Spare *spare)
{
	if (spare->state == SPARE_BUILT)
		launch_retire(sandbox, spare->runtime, spare->workspace.id);
	launch_clear(&spare->launch);
	free(spare);
}

/* Outside the sandbox's lock, which retiring takes. */
static void free_all(Sandbox *sandbox, SpareList *spares)
{
	ARRAY_FOREACH(spare, spares)
		spare_free(sandbox, *spare);
	free(spares->items);
}

static Spare *take_out(Sandbox *sandbox, size_t index)
{
	SpareList *list = &sandbox->spares;
	Spare *spare = list->items[index];

	memmove(list->items + index, list->items + index + 1, (--list->count - index) * sizeof(Spare *));
	sandbox->spare_count = list->count;
	return spare;
}

static bool fits(const Spare *spare, const Workspace *workspace, const Launch *launch)
{
	CommandEnd end;

	return spare->workspace.ephemeral == workspace->ephemeral &&
	       layers_equal(&spare->workspace.mounted, &workspace->mounted) &&
	       layers_equal(&spare->workspace.sealed, &workspace->sealed) &&
	       spare->workspace.git_layer == workspace->git_layer && launch_equal(&spare->launch, launch) &&
	       (spare->state != SPARE_BUILT || (spare->runtime && runtime_next_event(spare->runtime, &end) == 0));
}

/* One that is being built is waited for, since it is further on than a new one would be. */
static Spare *take_fitting(Sandbox *sandbox, const Workspace *workspace, const Launch *launch)
{
	for (bool coming = true; coming;) {
		coming = false;
		for (size_t i = 0; i < sandbox->spares.count; i++) {
			const Spare *spare = sandbox->spares.items[i];

			if (!fits(spare, workspace, launch))
				continue;
			if (spare->state == SPARE_BUILT)
				return take_out(sandbox, i);
			coming |= spare->state == SPARE_BUILDING;
		}
		if (coming)
			pthread_cond_wait(&sandbox->changed, &sandbox->lock);
	}
	return NULL;
}

/* Moves to @stale those of this kind that no longer fit, and plans new ones. */
static void restock(Sandbox *sandbox, const Workspace *workspace, const Launch *launch, size_t wanted, SpareList *stale)
{
	bool own_branch = workspace->git_layer != sandbox->stack->state.git_layer;
	size_t fitting = 0;

	/* Between two runs the user may change a tree, their ssh agent or its known hosts, and no mount follows. */
	if (launch->terms.rootfs || launch->terms.ssh_agent)
		wanted = 0;
	for (size_t i = sandbox->spares.count; i-- > 0;) {
		const Spare *spare = sandbox->spares.items[i];

		if (fits(spare, workspace, launch))
			fitting++;
		else if (spare->workspace.ephemeral == workspace->ephemeral && spare->own_branch == own_branch &&
			 spare->state != SPARE_BUILDING)
			*ARRAY_PUSH(stale) = take_out(sandbox, i);
	}
	for (; fitting < wanted; fitting++) {
		Spare *spare = xmalloc(sizeof(Spare));

		*spare = (Spare){
			.workspace = *workspace,
			.own_branch = own_branch,
			.in_burst = wanted > 1,
			.launch = launch_copy(launch),
			.planned_ms = sandbox->last_start_ms,
		};
		spare->workspace.id = ++sandbox->stack->last_workspace;
		*ARRAY_PUSH(&sandbox->spares) = spare;
	}
	sandbox->spare_count = sandbox->spares.count;
}

Runtime *spare_take(Sandbox *sandbox, Workspace *workspace, const Launch *launch)
{
	SpareList spent = { 0 };
	Runtime *runtime = NULL;

	pthread_mutex_lock(&sandbox->lock);
	Spare *spare = take_fitting(sandbox, workspace, launch);
	int64_t former_ms = TAKE(sandbox->last_start_ms, monotonic_ms());
	restock(sandbox, workspace, launch, sandbox->last_start_ms - former_ms < BURST_MS ? BURST_SPARES : 1, &spent);
	pthread_mutex_unlock(&sandbox->lock);
	if (spare) {
		runtime = TAKE_POINTER(spare->runtime);
		workspace->id = TAKE(spare->workspace.id, 0);
		*ARRAY_PUSH(&spent) = spare;
	} else {
		workspace->id = ++sandbox->stack->last_workspace;
	}
	free_all(sandbox, &spent);
	supervisor_want_tick(sandbox->supervisor);
	return runtime;
}

static Spare *claim_planned(Sandbox *sandbox)
{
	HOLD(&sandbox->lock);

	ARRAY_FOREACH(spare, &sandbox->spares) {
		if ((*spare)->state == SPARE_PLANNED) {
			(*spare)->state = SPARE_BUILDING;
			return *spare;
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

static void build_soon(void *sandbox)
{
	poll(NULL, 0, HEAD_START_MS);
	build(sandbox);
}

void spare_build(Sandbox *sandbox)
{
	HOLD(&sandbox->lock);

	ARRAY_FOREACH(spare, &sandbox->spares)
		if ((*spare)->state == SPARE_PLANNED)
			jobs_add(sandbox->supervisor->jobs, JOB_INTERNAL, (*spare)->in_burst ? build : build_soon,
				 sandbox_ref(sandbox));
}

/* A branch of its own has to be prepared anew for each head, which takes a caller. */
static void plan_on_head(Sandbox *sandbox, SpareList *stale)
{
	HOLD(&sandbox->stack_lock);
	Workspace workspace = workspace_on_head(sandbox->stack, &sandbox->checkout->git_head);

	pthread_mutex_lock(&sandbox->lock);
	const Spare *latest = sandbox->spares.count > 0 ? sandbox->spares.items[sandbox->spares.count - 1] : NULL;
	if (latest && !latest->own_branch) {
		workspace.ephemeral = latest->workspace.ephemeral;
		restock(sandbox, &workspace, &latest->launch, 1, stale);
	}
	pthread_mutex_unlock(&sandbox->lock);
}

static void follow_head(void *argument)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = argument;
	SpareList stale = { 0 };

	plan_on_head(sandbox, &stale);
	free_all(sandbox, &stale);
	build(sandbox_ref(sandbox));
}

void spare_follow_head(Sandbox *sandbox)
{
	if (sandbox->spare_count > 0)
		jobs_add(sandbox->supervisor->jobs, JOB_INTERNAL, follow_head, sandbox_ref(sandbox));
}

void spare_list(Sandbox *sandbox, WorkspaceList *workspaces)
{
	HOLD(&sandbox->lock);

	ARRAY_FOREACH(spare, &sandbox->spares)
		*ARRAY_PUSH(workspaces) = (*spare)->workspace;
}

/* False if it has to leave one that is being built. */
static bool take_expired(Sandbox *sandbox, bool all, SpareList *expired)
{
	bool done = true;

	for (size_t i = sandbox->spares.count; i-- > 0;) {
		const Spare *spare = sandbox->spares.items[i];

		if (spare->state == SPARE_BUILDING)
			done = false;
		else if (all || monotonic_ms() - spare->planned_ms > SPARE_LIFE_MS)
			*ARRAY_PUSH(expired) = take_out(sandbox, i);
	}
	return done;
}

void spare_expire(Sandbox *sandbox, bool all)
{
	SpareList expired = { 0 };

	pthread_mutex_lock(&sandbox->lock);
	while (!take_expired(sandbox, all, &expired) && all)
		pthread_cond_wait(&sandbox->changed, &sandbox->lock);
	pthread_mutex_unlock(&sandbox->lock);
	if (expired.count > 0)
		sandbox_want_tidy(sandbox, TIDY_COLLECT);
	free_all(sandbox, &expired);
}
