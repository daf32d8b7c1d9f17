#include "src/supervisor/op_update.h"

#include "overlay/fork/lineage.h"
#include "overlay/update_abort.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/supervisor/binds.h"
#include "src/supervisor/branching.h"
#include "src/supervisor/exec/elsewhere.h"
#include "src/supervisor/fork/still.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/queue/queue.h"
#include "src/supervisor/render.h"
#include "src/supervisor/retry.h"

static bool is_aborting(const Request *request)
{
	return json_get_boolean(request->params, "abort");
}

/* 1, with nothing done, if a fork of it has been published since it was captured. */
static int merge_head(Request *request, Session *session, Capture *capture, const UpdateOptions *options,
		      UpdateResult *result, Error *error)
{
	Sandbox *sandbox = request->sandbox;
	HOLD_STACK(request);

	int behind = is_aborting(request) ? 0 : lineage_is_behind(sandbox->stack, &session->workspace, error);
	if (behind != 0)
		return behind;
	sandbox_want_tidy(sandbox, TIDY_COLLECT);
	if (!is_aborting(request) && !options->resolution &&
	    request_sync(request, &(SyncOptions){ .any_branch = options->any_branch }, NULL, error) < 0)
		return -1;
	/* If it fails midway, whoever comes next finishes it. */
	session->sound = false;
	if (is_aborting(request))
		return update_abort(sandbox->stack, &session->workspace, capture, options->project, &request->caller,
				    result, error);
	return update_workspace(sandbox->stack, sandbox->checkout, &session->workspace, capture, options,
				&request->caller, result, error);
}

/* A session on this machine sees the pool itself. */
static int send_objects(Request *request, Session *session, Error *error)
{
	Sandbox *sandbox = request->sandbox;

	if (!session->terms.node || !session->workspace.git_layer)
		return 0;
	lock_take(&sandbox->stack_lock);
	LayerId latest = sandbox->stack->state.git_layer;
	pthread_mutex_unlock(&sandbox->stack_lock);
	return latest == stack_git_source(sandbox->stack, session->workspace.git_layer)
		       ? 0
		       : elsewhere->send_objects(session, error);
}

static void fetch_branches(Request *request, Capture *capture)
{
	Sandbox *sandbox = request->sandbox;
	Error error;

	lock_take(&sandbox->stack_lock);
	_cleanup_(git_state_freep) GitState *latest = stack_git_state(sandbox->stack, sandbox->stack->state.git_layer);
	pthread_mutex_unlock(&sandbox->stack_lock);
	if (capture->git && latest && git_session_fetch(capture->git, latest, &error) < 0)
		caller_warn(&request->caller, "refs/remotes/checkout/ in the session is not up to date: %s",
			    error.message);
}

static int update(Request *request, Session *session, const Resolution *resolution, UpdateResult *result, Error *error)
{
	_cleanup_(session_thaw) Session *frozen = NULL;
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_capture_ Capture capture = { 0 };
	_cleanup_close_ int project = -1;
	SessionRunner runner;
	const CaptureOptions capturing = { .runner = session_runner(&runner, request, session) };

	if (queue_check_absent(session, error) < 0 || request_paths(request, "paths", &paths, error) < 0 ||
	    session_start(request, session, error) < 0 ||
	    (!is_aborting(request) && still_inherit(request, session, error) < 0) ||
	    IN_PHASE(&request->caller, "freeze", session_freeze(&frozen, session, error)) < 0 ||
	    capture_workspace(request->sandbox->stack, &session->workspace, &capturing, &request->caller, &capture,
			      error) < 0)
		return -1;
	/* Only now: if init has died, the capture starts another, whose mount takes the former one's work directory. */
	if ((project = runtime_open_project(session->runtime, error)) < 0)
		return -1;
	const UpdateOptions options = {
		.project = project,
		.resolution = resolution,
		.any_branch = json_get_boolean(request->params, "any_branch"),
		.take_head = request_if_taking(request, "head", &paths),
		.take_session = request_if_taking(request, "session", &paths),
	};
	int behind = merge_head(request, session, &capture, &options, result, error);
	if (behind != 0)
		return behind;
	FAULT_POINT("update.fetching");
	if (send_objects(request, session, error) < 0) {
		caller_warn(&request->caller, "the files of %s are updated, but not its git; update it again: %s",
			    session->name, error->message);
	} else {
		branching_follow(request, session, project);
		fetch_branches(request, &capture);
	}
	return binds_drop_lost(request, session, project, &result->changes, error);
}

int update_named(Request *request, const char *name, const Resolution *resolution, Json *answer, Error *error)
{
	_cleanup_session_ Session *session =
		IN_PHASE(&request->caller, "lock session", session_acquire(request->sandbox, name, error));
	_cleanup_(update_result_clear) UpdateResult result = { 0 };

	if (!session)
		return -1;
	int aborted = retry_find_deed(request, "update.aborted", NULL, error);
	int outcome = aborted == 0 ? 1 : aborted < 0 ? -1 : session_mend(request, session, error);
	while (outcome > 0)
		outcome = update(request, session, resolution, &result, error);
	if (outcome < 0)
		return error_context(error, is_aborting(request) ? "cannot abort the update of %s" : "cannot update %s",
				     session->name);
	json_set_string(answer, "session", session->name);
	json_set_integer(answer, "revision", session->workspace.base_revision);
	json_set(answer, "changes", render_changes(&result.changes, NULL));
	render_conflicts(json_set(answer, "conflicts", json_new(JSON_ARRAY)), request->sandbox->stack,
			 &result.conflicts, RIVAL_UNRESOLVED, &session->workspace);
	if (result.saved)
		json_set_string(answer, "saved", result.saved);
	return 0;
}

static int update_all(Request *request)
{
	_cleanup_(session_list_clear) SessionList sessions = { 0 };
	Json *answers = json_set(request->result, "sessions", json_new(JSON_ARRAY));

	if (request->sandbox)
		session_list(request->sandbox, &sessions);
	ARRAY_FOREACH(session, &sessions) {
		_cleanup_json_ Json *answer = json_new(JSON_OBJECT);
		Error error;

		if ((*session)->ephemeral || session_is_hidden(*session))
			continue;
		json_set_string(answer, "session", (*session)->name);
		if (update_named(request, (*session)->name, NULL, answer, &error) < 0) {
			HOLD(&request->sandbox->lock);

			if ((*session)->closed)
				continue;
			json_set(answer, "error", json_from_error(&error));
		}
		json_append(answers, TAKE_POINTER(answer));
	}
	return 0;
}

int op_update(Request *request, Error *error)
{
	if (json_get_boolean(request->params, "all"))
		return update_all(request);
	return update_named(request, json_get_string(request->params, "session"), NULL, request->result, error);
}
