/* The operations on the list of sessions: ls and restore. */
#include "overlay/fork/seal.h"
#include "overlay/merge/renames.h"
#include "src/base/file.h"
#include "src/supervisor/command.h"
#include "src/supervisor/enrolment.h"
#include "src/supervisor/facility.h"
#include "src/supervisor/limits/lifetime.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/queue/queue.h"
#include "src/supervisor/render.h"
#include "src/supervisor/retry.h"
#include "src/supervisor/session_terms.h"

static Json *describe(const Stack *stack, const Workspace *workspace, const char *state)
{
	Json *item = json_new(JSON_OBJECT);
	int64_t bytes = workspace->disk_bytes;

	if (bytes < 0)
		bytes = (int64_t)seal_session_bytes(stack, workspace->id);
	json_set_string(item, "name", workspace->name);
	json_set_string(item, "state", state);
	json_set_integer(item, "created_ms", workspace->created_ms);
	json_set_integer(item, "base_revision", workspace->base_revision);
	json_set_integer(item, "disk_bytes", bytes);
	return item;
}

static void list_open(Request *request, Session *session, Json *array)
{
	_cleanup_capture_ Capture capture = { 0 };
	const Stack *stack = session->sandbox->stack;
	HOLD(&session->lock);
	bool running = commands_running(session, NULL) > 0;
	Error error;

	/* One of --rm whose command has ended is as good as gone. */
	if (session->closed || (session->ephemeral && !running))
		return;
	const char *quiet = session->runtime && commands_poll(session) ? "idle" : "stopped";
	Json *item = json_append(array, describe(stack, &session->workspace, running ? "running" : quiet));
	facilities_describe(session, item);
	json_set(item, "overlaps", json_new(JSON_ARRAY));
	overlaps_tell(session, OVERLAPS_BRIEF, item);
	if (session->ticket)
		json_set_string(item, "publishing", queue_state_of(session));
	if (capture_workspace(stack, &session->workspace, &(CaptureOptions){ 0 }, &request->caller, &capture, &error) ==
		    0 &&
	    renames_detect(&capture.changes, &error) == 0)
		json_set_integer(item, "changes", (int64_t)render_count_changes(&capture.changes));
}

static int list_closed(Request *request, Json *array, Error *error)
{
	_cleanup_(workspace_list_clear) WorkspaceList closed = { 0 };

	if (workspace_load_all(request->sandbox->stack, true, &closed, error) < 0)
		return -1;
	ARRAY_FOREACH(workspace, &closed) {
		Json *item = json_append(array, describe(request->sandbox->stack, workspace, "closed"));

		json_set_integer(item, "closed_ms", workspace->closed_ms);
		json_set_string(item, "closed_as", lifetime_closure_name(request->sandbox->stack, workspace));
		if (!lifetime_has_closed(request->sandbox->stack, workspace))
			json_set_integer(item, "expires_ms",
					 workspace->closed_ms + request->settings->policy.keep_closed_ms);
	}
	return 0;
}

int op_ls(Request *request, Error *error)
{
	_cleanup_(session_list_clear) SessionList sessions = { 0 };
	Json *array = json_set(request->result, "sessions", json_new(JSON_ARRAY));

	if (!request->sandbox)
		return 0;
	if (json_get_boolean(request->params, "closed"))
		return list_closed(request, array, error);
	session_list(request->sandbox, &sessions);
	ARRAY_FOREACH(session, &sessions)
		if (!session_is_hidden(*session)) /* whose lock may be held for long */
			list_open(request, *session, array);
	return 0;
}

/* Gives whether there was any such term. */
static bool drop_what_ended(Terms *terms)
{
	bool had_lifetime = lifetime_drop(terms);

	return terms_drop_mission(terms) || had_lifetime;
}

static int restore(Request *request, const char *name, const char *new_name, Error *error)
{
	Sandbox *sandbox = request->sandbox;
	HOLD(&sandbox->stack_lock);
	_cleanup_(session_unrefp) Session *rival = session_find(sandbox, new_name);
	_cleanup_(terms_clear) Terms terms = { 0 };
	_cleanup_enrolment_ Enrolment enrolment = { .terms = &terms, .count = 1 };
	Workspace workspace;
	uint32_t last_command;
	int found = workspace_load_closed(sandbox->stack, name, &workspace, error);

	if (found <= 0)
		return found;
	if (rival) {
		error_set(error, ERROR_EXISTS, "cannot restore %s: a session named %s is open", name, new_name);
		return error_hint(error, "give it another name: ephrun restore %s --as NEW", name);
	}
	if (workspace.closure == CLOSED_PUBLISHED)
		caller_warn(&request->caller,
			    "%s was published, so only what it changes from now on counts as its work; 'ephrun run -s "
			    "%s -- cat FILE' reads its files",
			    name, new_name);
	workspace_set_name(&workspace, new_name);
	workspace_set_closure(&workspace, CLOSED_NOT);
	if (command_record_last(sandbox->stack->db, workspace.id, &last_command, error) < 0 ||
	    session_terms_load(sandbox->stack, workspace.id, &terms, error) < 0 ||
	    (drop_what_ended(&terms) && session_terms_save(sandbox->stack, workspace.id, &terms, error) < 0) ||
	    enrolment_begin(request, &enrolment, error) < 0 ||
	    workspace_commit(sandbox->stack, &workspace, "session.restored", request->caller.operation, COMMIT_DURABLE,
			     error) < 0)
		return -1;
	enrolment_end(&enrolment);
	_cleanup_session_ Session *session = session_add(sandbox, &workspace, &terms);
	session->last_command = last_command;
	/* A crash may have come between its closing and this. */
	facilities_closed(session);
	return 1;
}

int op_restore(Request *request, Error *error)
{
	const char *name = json_get_string(request->params, "session");
	const char *as = json_get_string(request->params, "as");
	int restored = retry_find_deed(request, "session.restored", NULL, error);

	if (request->sandbox && restored == 0) {
		HOLD(&request->sandbox->tidy_lock);

		launch_wait_retired(request->sandbox);
		restored = restore(request, name, as ? as : name, error);
	}
	if (restored == 0) {
		error_set(error, ERROR_NOT_FOUND, "there is no closed session named %s", name);
		return error_hint(error, "'ephrun ls --closed' lists those that can be restored");
	}
	json_set_string(request->result, "session", as ? as : name);
	return restored < 0 ? -1 : 0;
}
