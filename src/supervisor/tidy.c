#include "src/supervisor/tidy.h"

#include "overlay/fork/seal.h"
#include "overlay/provisional.h"
#include "overlay/retention.h"
#include "overlay/squash.h"
#include "overlay/sync_git.h"
#include "src/base/clock.h"
#include "src/supervisor/extension.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/limits/lifetime.h"
#include "src/supervisor/overlaps.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/spare.h"
#include "src/supervisor/usage/meter.h"

/* The linking is done without the stack's lock, so that sessions start meanwhile. */
static int squash(Sandbox *sandbox, const LayerList *list, bool whole, Error *error)
{
	size_t count;
	LayerId id;

	pthread_mutex_lock(&sandbox->stack_lock);
	const LayerList layers = *list;
	pthread_mutex_unlock(&sandbox->stack_lock);
	if (whole)
		count = layers.count;
	else if (squash_plan(sandbox->stack, &layers, &count, error) < 0)
		return -1;
	if (count < 2)
		return 0;
	if (squash_write(sandbox->stack, &layers, count, &id, error) < 0)
		return error_context(error, "cannot squash layers");
	HOLD(&sandbox->stack_lock);
	return squash_commit(sandbox->stack, &layers, count, id, error);
}

int tidy_squash_head(Sandbox *sandbox, Error *error)
{
	HOLD(&sandbox->tidy_lock);

	if (sandbox_check_alive(sandbox, error) < 0 || squash(sandbox, &sandbox->stack->state.head, true, error) < 0)
		return -1;
	sandbox_want_tidy(sandbox, TIDY_FLUSH | TIDY_COLLECT);
	return 0;
}

/* 1 if it has joined all layers of head or of the checkout's base, so that deleted files can go. */
static int squash_dead_files(Request *request, bool eager)
{
	Sandbox *sandbox = request->sandbox;
	const LayerList *const lists[] = { &sandbox->stack->state.head, &sandbox->stack->state.seen };
	int joined = 0;
	Error error;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		pthread_mutex_lock(&sandbox->stack_lock);
		const LayerList layers = *lists[i];
		pthread_mutex_unlock(&sandbox->stack_lock);
		int worth = squash_would_free(sandbox->stack, &layers, eager, &error);

		if (worth < 0 || (worth && squash(sandbox, lists[i], true, &error) < 0))
			caller_warn(&request->caller, "%s", error.message);
		else
			joined |= worth;
	}
	return joined;
}

static int sweep(Request *request, bool prune, Collected *collected, Error *error)
{
	_cleanup_(workspace_list_clear) WorkspaceList held = { 0 };
	Sandbox *sandbox = request->sandbox;
	int64_t sessions;
	HOLD(&sandbox->stack_lock);

	spare_list(sandbox, &held);
	for (const Extension *const *extension = extensions; *extension; extension++)
		if ((*extension)->hold && (*extension)->hold(sandbox->stack, &held, error) < 0)
			return -1;
	if (collect_garbage(&sandbox->collector, sandbox->stack, &held, collected, error) < 0)
		return -1;
	/* The sync finds the repositories, and puts the git layer on objects that they still have. */
	if (!prune || workspace_count(sandbox->stack, false, &sessions, error) < 0 || sessions > 0 ||
	    request_sync(request, &(SyncOptions){ 0 }, NULL, error) < 0)
		return 0;
	return sync_git_prune(sandbox->stack, sandbox->checkout, error);
}

static bool is_spared(const Stack *stack, const Workspace *workspace)
{
	for (const Extension *const *extension = extensions; *extension; extension++)
		if ((*extension)->spares && (*extension)->spares(stack, workspace))
			return true;
	return lifetime_has_closed(stack, workspace);
}

static int collect(Request *request, int64_t closed_before_ms, bool prune, Collected *collected, Error *error)
{
	const Retention retention = { request->caller.policy, closed_before_ms, .thorough = prune,
				      .spares = prune ? NULL : is_spared };
	Sandbox *sandbox = request->sandbox;
	int surveyed = retention_review(&sandbox->collector, sandbox->stack, &retention, collected, error);

	/* The sweep waits for the disk under the lock, and that is short if nothing is left to write. */
	if (surveyed < 0 || db_sync(sandbox->stack->db, error) < 0 || sweep(request, prune, collected, error) < 0 ||
	    (surveyed && squash_dead_files(request, prune) && sweep(request, false, collected, error) < 0)) {
		/* The review may have missed a holder for the same cause, and its findings would be stale by then. */
		sandbox->collector.surveyed_ms = 0;
		return -1;
	}
	if (!surveyed)
		return 0;
	return idempotency_expire(sandbox->stack->db, error) < 0
		       ? -1
		       : idempotency_expire(registry_db(sandbox->supervisor->registry), error);
}

static void note_collected(const Request *request, const Collected *collected)
{
	size_t sessions = collected->sessions.count;
	_cleanup_free_ char *detail = xasprintf("deleted %zu closed session%s and %zu layer%s", sessions,
						plural(sessions), collected->layers, plural(collected->layers));

	journal_note(request->sandbox, &(Event){ .name = "gc",
						 .operation = request->operation ? request->caller.operation : NULL,
						 .detail = detail });
}

static int tidy(Request *request, int64_t closed_before_ms, bool prune, Collected *collected, Error *error)
{
	Sandbox *sandbox = request->sandbox;
	Stack *stack = sandbox->stack;
	Error squash_error;

	/* A squash needs room, which is no reason not to free some. */
	bool squashed = squash(sandbox, &stack->state.head, false, &squash_error) == 0 &&
			squash(sandbox, &stack->state.seen, false, &squash_error) == 0;
	int result = IN_PHASE(&request->caller, "collect", collect(request, closed_before_ms, prune, collected, error));
	IN_PHASE(&request->caller, "delete", stack_empty_trash(stack));
	if (result == 0 && (prune || collected->sessions.count + collected->layers > 0))
		note_collected(request, collected);
	if (!squashed)
		caller_warn(&request->caller, "%s", squash_error.message);
	return result;
}

int tidy_gather(Sandbox *sandbox, int64_t workspace, Error *error)
{
	for (const Extension *const *extension = extensions; *extension; extension++)
		if ((*extension)->gather && (*extension)->gather(sandbox, workspace, error) < 0)
			return -1;
	return 0;
}

int tidy_collect(Request *request, int64_t closed_before_ms, Collected *collected, Error *error)
{
	HOLD(&request->sandbox->tidy_lock);

	if (tidy_gather(request->sandbox, 0, error) < 0)
		caller_warn(&request->caller, "%s", error->message);
	spare_expire(request->sandbox, true);
	launch_wait_retired(request->sandbox);
	if (tidy(request, closed_before_ms, true, collected, error) < 0)
		return -1;
	/* That takes room too, and what was asked for is done. */
	if (db_compact(request->sandbox->stack->db, error) < 0 ||
	    db_compact(registry_db(request->supervisor->registry), error) < 0)
		caller_warn(&request->caller, "%s", error->message);
	return 0;
}

/* After a commit git has to list the whole project again, which the next publish should not have to wait for. */
static void prepare_git(Sandbox *sandbox)
{
	pthread_mutex_lock(&sandbox->stack_lock);
	const LayerId layer = sandbox->stack->state.git_layer;
	pthread_mutex_unlock(&sandbox->stack_lock);
	if (layer == 0 || TAKE(sandbox->listed_git_layer, layer) == layer)
		return;
	_cleanup_(git_state_freep) GitState *git = stack_git_state(sandbox->stack, layer);
	git_state_prepare(git);
}

void tidy_settle(Sandbox *sandbox)
{
	Error error;

	if (provisional_settle(sandbox->stack, &error) < 0 || seal_settle(sandbox->stack, &error) < 0)
		supervisor_log("%s", error.message);
}

static int tidy_due(Sandbox *sandbox, unsigned tasks, Error *error)
{
	_cleanup_(request_freep) Request *request = request_new_internal(sandbox, NULL, NULL);
	_cleanup_(collected_clear) Collected collected = { 0 };

	tidy_settle(sandbox);
	if (tasks & TIDY_FLUSH && db_flush(sandbox->stack->db, error) < 0)
		return -1;
	if (!(tasks & TIDY_COLLECT))
		return 0;
	/* Not the sandbox's own: those depend on each caller's environment, and a change would cost it its spares. */
	request->settings = settings_load(sandbox->supervisor->instance.settings_path, NULL, error);
	if (!request->settings)
		return -1;
	request->caller.policy = &request->settings->policy;
	int result = tidy(request, wall_ms() - request->caller.policy->keep_closed_ms, false, &collected, error);
	ARRAY_FOREACH(warning, &request->warnings)
		supervisor_log("%s: %s", sandbox_title(sandbox), *warning);
	prepare_git(sandbox);
	return result;
}

int tidy_now(Sandbox *sandbox, Error *error)
{
	HOLD(&sandbox->tidy_lock);

	/* Only a survey lists the directories, and so finds all debris. */
	sandbox->collector.surveyed_ms = 0;
	return sandbox->removed ? 0 : tidy_due(sandbox, TIDY_FLUSH | TIDY_COLLECT, error);
}

static void flush(void *argument)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = argument;
	Error error;

	if (db_flush_log(sandbox->stack->db, &error) < 0)
		supervisor_log("%s", error.message);
}

void tidy_flush_at_once(Sandbox *sandbox)
{
	jobs_add(sandbox->supervisor->jobs, JOB_INTERNAL, flush, sandbox_ref(sandbox));
}

static void tend(void *argument)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = argument;
	Error error;

	if (pthread_mutex_trylock(&sandbox->tidy_lock) != 0) {
		supervisor_want_tick(sandbox->supervisor);
		return;
	}
	spare_expire(sandbox, false);
	unsigned tasks = atomic_exchange(&sandbox->tidy_due, 0);
	if (tasks && !sandbox->removed)
		overlaps_sweep(sandbox);
	if (tasks && !sandbox->removed && tidy_due(sandbox, tasks, &error) < 0)
		supervisor_log("cannot tidy the sandbox of %s: %s", sandbox_title(sandbox), error.message);
	pthread_mutex_unlock(&sandbox->tidy_lock);
}

bool tidy_tick(Supervisor *supervisor)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	bool wanted = false;

	registry_list(supervisor->registry, &sandboxes);
	ARRAY_FOREACH(item, &sandboxes) {
		Sandbox *sandbox = *item;

		wanted |= sandbox->loaded && meter_tick(sandbox);
		if (!sandbox->loaded || (!sandbox->tidy_due && sandbox->spare_count == 0))
			continue;
		jobs_add(supervisor->jobs, JOB_INTERNAL, tend, sandbox_ref(sandbox));
		wanted = true;
	}
	return wanted;
}
