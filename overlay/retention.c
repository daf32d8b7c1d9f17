#include "overlay/retention.h"

#include "overlay/fork/seal.h"
#include "overlay/last_update.h"
#include "overlay/saved.h"
#include "overlay/slim.h"
#include "src/base/clock.h"
#include "src/base/fault.h"
#include "src/base/file.h"

/* Nothing outstays its time by more than this, or than that part of it. */
#define SURVEY_INTERVAL_MS HOUR_MS
#define SURVEYS_IN_A_TERM 64
/* Past this many new sessions, listing their directory is quicker than asking after each. */
#define NEW_SESSIONS_MAX 4096
/* A closed session that holds less is not worth slimming. */
#define SLIM_ABOVE (256 * KIB)

typedef struct Survey {
	Stack *stack;
	const Retention *retention;
	Collected *collected;
	Holdings kept;
	Numbers git_layers;
	Numbers sealed; /* the layers of that kind that have been counted, or that open sessions hold; sorted */
	int64_t bytes;
	Revision oldest; /* that a kept session began on */
} Survey;

static void survey_clear(Survey *survey)
{
	holdings_clear(&survey->kept);
	numbers_clear(&survey->git_layers);
	numbers_clear(&survey->sealed);
}

/* A budget that is passed is cut well back, so that the next survey is not due at once. */
static int64_t low_mark(int64_t budget)
{
	return budget - budget / 8;
}

/* A spent session goes too soon to count as a lasting holder. */
static int keep(const Stack *stack, const Workspace *workspace, Holdings *holdings, Numbers *git_layers, Error *error)
{
	_cleanup_(strlist_clear) StringList lists = { 0 };

	if (workspace->closure == CLOSED_SPENT)
		return 0;
	holdings_add(holdings, workspace);
	*ARRAY_PUSH(git_layers) = workspace->git_layer;
	if (last_update_list_layers_of(stack, workspace->id, &lists, error) < 0)
		return -1;
	numbers_add_texts(&holdings->layers, &lists);
	return 0;
}

/* Once its size is recorded, a collection no longer looks at it: so what it holds is struck off first. */
static int measure_session(Collector *collector, Stack *stack, Workspace *workspace, Error *error)
{
	_cleanup_(numbers_clear) Numbers git_layers = { 0 };
	uint64_t bytes = seal_session_bytes(stack, workspace->id);
	Error kept_whole;

	if (workspace->closure == CLOSED_PUBLISHED && bytes > SLIM_ABOVE &&
	    slim_share_published(stack, workspace, &kept_whole) > 0)
		bytes = seal_session_bytes(stack, workspace->id);
	if (keep(stack, workspace, &collector->lasting, &git_layers, error) < 0)
		return -1;
	holdings_add_git_sources(&collector->lasting, stack, &git_layers);
	collector->closed_bytes += (int64_t)bytes;
	return workspace_save_size(stack, workspace, bytes, error);
}

static int measure_news(Collector *collector, Stack *stack, Error *error)
{
	_cleanup_(workspace_list_clear) WorkspaceList closed = { 0 };

	if (workspace_load_unmeasured(stack, &closed, error) < 0)
		return -1;
	ARRAY_FOREACH(workspace, &closed)
		if (measure_session(collector, stack, workspace, error) < 0)
			return -1;
	return history_measure(stack, &collector->last_measured, &collector->history_bytes, error);
}

static void count_sealed(void *survey, const Workspace *workspace)
{
	if (workspace->closure == CLOSED_NOT)
		numbers_add_layers(&((Survey *)survey)->sealed, &workspace->sealed);
}

/* What keeping a closed one adds: sealed layers that an open or a later one holds too are there anyway. */
static int64_t bytes_added(const Survey *survey, const Workspace *workspace)
{
	int64_t bytes = workspace->disk_bytes;

	for (size_t i = 0; i < workspace->sealed.count && bytes > 0; i++)
		if (numbers_have(&survey->sealed, workspace->sealed.items[i]))
			bytes -= (int64_t)seal_layer_bytes(survey->stack, workspace->sealed.items[i]);
	return MAX(bytes, 0);
}

static void drop_old_builds(const Survey *survey, Workspace *workspace)
{
	const Policy *policy = survey->retention->policy;
	Error kept_whole;

	if (workspace->closure != CLOSED_PUBLISHED || workspace->disk_bytes < SLIM_BUILD_BYTES ||
	    workspace->closed_ms > wall_ms() - policy->keep_builds_ms ||
	    slim_drop_builds(survey->stack, workspace, policy, &kept_whole) <= 0)
		return;
	workspace->disk_bytes = (int64_t)seal_session_bytes(survey->stack, workspace->id);
	workspace_save_size(survey->stack, workspace, (uint64_t)workspace->disk_bytes, &kept_whole);
}

static int keep_surveyed(Survey *survey, const Workspace *workspace, int64_t bytes, Error *error)
{
	survey->bytes += bytes;
	survey->oldest = MIN(survey->oldest, workspace->mounted_revision);
	numbers_add_layers(&survey->sealed, &workspace->sealed);
	if (workspace->sealed.count > 0)
		numbers_sort(&survey->sealed);
	/* Neighbours share most of their layers, and the repeats would take megabytes. */
	if (survey->kept.sessions.count % 1024 == 1023)
		numbers_sort(&survey->kept.layers);
	return keep(survey->stack, workspace, &survey->kept, &survey->git_layers, error);
}

static int forget_session(const Survey *survey, const Workspace *workspace, Error *error)
{
	const Stack *stack = survey->stack;

	/* On a full disk even a deletion cannot be recorded, until some of the files are gone. */
	if (workspace_forget(stack, workspace->id, error) < 0 &&
	    (error->code != ERROR_NO_SPACE || remove_tree(stack->fd, workspace_path(workspace->id).text) < 0 ||
	     workspace_forget(stack, workspace->id, error) < 0))
		return -1;
	FAULT_POINT("gc.session_forgotten");
	strlist_add(&survey->collected->sessions, workspace->name);
	return 0;
}

/* Loads the next of @ids that is still there. 0 after the last. */
static int next_session(const Stack *stack, const StringList *ids, size_t *index, Workspace *workspace, Error *error)
{
	int found = 0;

	while (found == 0 && *index < ids->count)
		found = workspace_load(stack, strtoll(ids->items[(*index)++], NULL, 10), workspace, error);
	return found;
}

/* Keeps the latest that fit in @budget. 1 if it had to leave any out for that, which it then @forgets or not. */
static int weigh_sessions(Survey *survey, const StringList *ids, int64_t budget, bool forgets, Error *error)
{
	int64_t last_closing_ms = 0;
	bool full = false;
	Workspace workspace;
	size_t index = 0;
	int found;

	survey_clear(survey);
	survey->bytes = 0;
	survey->oldest = INT64_MAX;
	if (workspace_list_in_flux(survey->stack, count_sealed, survey, error) < 0)
		return -1;
	numbers_sort(&survey->sealed);
	while ((found = next_session(survey->stack, ids, &index, &workspace, error)) > 0) {
		bool due = workspace.closed_ms <= survey->retention->closed_before_ms;

		if (survey->retention->spares && survey->retention->spares(survey->stack, &workspace)) {
			if (keep_surveyed(survey, &workspace, 0, error) < 0)
				return -1;
			continue;
		}
		if (!due)
			drop_old_builds(survey, &workspace);
		int64_t bytes = bytes_added(survey, &workspace);
		/* Those of the last closing stay even if they alone are past the budget: it may have been a slip. */
		last_closing_ms = MAX(last_closing_ms, workspace.closed_ms);
		full |= !due && survey->bytes + bytes > budget && workspace.closed_ms != last_closing_ms;
		if (full && !forgets)
			return 1;
		if ((due || full ? forget_session(survey, &workspace, error)
				 : keep_surveyed(survey, &workspace, bytes, error)) < 0)
			return -1;
	}
	return found < 0 ? -1 : full;
}

static int survey_sessions(Survey *survey, Error *error)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	int64_t budget = survey->retention->policy->closed_budget;

	if (workspace_list_closed(survey->stack, &ids, error) < 0)
		return -1;
	int full = weigh_sessions(survey, &ids, budget, false, error);
	if (full < 0 || (full && weigh_sessions(survey, &ids, low_mark(budget), true, error) < 0))
		return -1;
	holdings_add_git_sources(&survey->kept, survey->stack, &survey->git_layers);
	return 0;
}

static int survey_history(Survey *survey, HistoryExpiry *expiry, int64_t *bytes, Error *error)
{
	_cleanup_(strlist_clear) StringList layers = { 0 };
	const Policy *policy = survey->retention->policy;
	const Stack *stack = survey->stack;

	*expiry = (HistoryExpiry){ .before_ms = wall_ms() - policy->keep_history_ms, .needed = survey->oldest };
	if (history_fit(stack, policy->history_budget, expiry, bytes, error) < 0 ||
	    (expiry->up_to && history_fit(stack, low_mark(policy->history_budget), expiry, bytes, error) < 0) ||
	    history_list_layers(stack, expiry->up_to, expiry->before_ms, &layers, error) < 0)
		return -1;
	numbers_add_texts(&survey->kept.layers, &layers);
	return 0;
}

/* Puts all that is on the disk under suspicion, and names anew all that lasts. The collector gets both or neither. */
static int survey_all(Collector *collector, Survey *survey, Error *error)
{
	_cleanup_(strlist_clear) StringList layers = { 0 };
	_cleanup_(strlist_clear) StringList sessions = { 0 };
	const Stack *stack = survey->stack;
	HistoryExpiry expiry;
	Revision revision = 0;

	if (stack_read_head(stack, &revision, &(LayerList){ 0 }, error) < 0)
		return -1;
	/* After that: a later layer comes under suspicion as new, and only a later revision would strike it off. */
	const LayerId last_layer = stack->last_layer;
	const int64_t last_session = stack->last_workspace;
	if (survey_sessions(survey, error) < 0 ||
	    survey_history(survey, &expiry, &collector->history_bytes, error) < 0 ||
	    saved_expire(stack, survey->retention->closed_before_ms, error) < 0 ||
	    stack_list(stack, "layers", &layers, error) < 0 || stack_list(stack, "sessions", &sessions, error) < 0)
		return -1;
	numbers_add_texts(&collector->suspects.layers, &layers);
	numbers_add_texts(&collector->suspects.sessions, &sessions);
	numbers_subtract(&collector->suspects.layers, &survey->kept.layers);
	numbers_subtract(&collector->suspects.sessions, &survey->kept.sessions);
	holdings_clear(&collector->lasting);
	collector->last_layer = last_layer;
	collector->last_session = last_session;
	collector->last_revision = revision;
	collector->expires = true;
	collector->expiry = expiry;
	collector->surveyed_ms = wall_ms();
	collector->closed_bytes = survey->bytes;
	return 0;
}

static bool is_stale(const Collector *collector, const Policy *policy)
{
	int64_t term_ms = MIN(MIN(policy->keep_closed_ms, policy->keep_history_ms), policy->keep_builds_ms);

	return llabs(wall_ms() - collector->surveyed_ms) >= MIN(SURVEY_INTERVAL_MS, term_ms / SURVEYS_IN_A_TERM);
}

int retention_review(Collector *collector, Stack *stack, const Retention *retention, Collected *collected, Error *error)
{
	_cleanup_(survey_clear) Survey survey = { .stack = stack, .retention = retention, .collected = collected };
	const Policy *policy = retention->policy;
	const int64_t closed_bytes = collector->closed_bytes;
	const int64_t history_bytes = collector->history_bytes;

	if (measure_news(collector, stack, error) < 0 && error->code != ERROR_NO_SPACE)
		return -1;
	if (!retention->thorough && !is_stale(collector, policy) &&
	    collector->closed_bytes <= MAX(policy->closed_budget, closed_bytes) &&
	    collector->history_bytes <= MAX(policy->history_budget, history_bytes) &&
	    stack->last_workspace - collector->last_session <= NEW_SESSIONS_MAX)
		return 0;
	if (survey_all(collector, &survey, error) == 0)
		return 1;
	collector->surveyed_ms = 0;
	return -1;
}
