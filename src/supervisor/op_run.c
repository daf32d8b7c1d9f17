/* `run`: finds or makes the session, and starts the command. This is the path that has to be fast. */
#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/supervisor/command.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/settle.h"
#include "src/supervisor/spare.h"

#define SESSIONS_MAX 4096

typedef struct Run {
	Request *request;
	const char *name; /* NULL for a one-off */
	bool remove;
	bool detach;
	bool created;
	Runtime *spare;
} Run;

static void warn_of_collisions(Request *request)
{
	const ConflictList *collisions = &request->sandbox->checkout->collisions;

	if (collisions->count > 0)
		caller_warn(
			&request->caller,
			"your edit of %s%s collides with published work that is not yet applied, so the session starts "
			"without it; 'ephrun apply' shows how to settle that",
			collisions->items[0].path, collisions->count > 1 ? " and more" : "");
}

static void choose_name(const Run *run, Workspace *workspace)
{
	if (run->name) {
		workspace_set_name(workspace, run->name);
		return;
	}
	for (bool taken = true; taken;) {
		_cleanup_free_ char *name = xasprintf("run-%s", random_hex(6).text);
		_cleanup_(session_unrefp) Session *other = session_find(run->request->sandbox, name);

		workspace_set_name(workspace, name);
		taken = other != NULL;
	}
}

static int check_room(Sandbox *sandbox, Error *error)
{
	HOLD(&sandbox->lock);

	if (sandbox->sessions.count < SESSIONS_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "this sandbox has %d open sessions, which is the most", SESSIONS_MAX);
	return error_hint(error, "publish or discard some");
}

/* Leaves *@session NULL if another request has made one of that name first. */
static int create_session(Run *run, Session **session, Error *error)
{
	Request *request = run->request;
	Sandbox *sandbox = request->sandbox;
	HOLD(&sandbox->stack_lock);
	_cleanup_(session_unrefp) Session *rival = run->name ? session_find(sandbox, run->name) : NULL;

	if (rival)
		return 0;
	if (check_room(sandbox, error) < 0 ||
	    request_sync(request, &(SyncOptions){ .any_branch = json_get_boolean(request->params, "any_branch") }, NULL,
			 error) < 0)
		return error_context(error, "cannot start a session");
	warn_of_collisions(request);
	_cleanup_(launch_clear) Launch launch = launch_for(request);
	Workspace workspace = workspace_on_head(sandbox->stack, &sandbox->checkout->git_head);
	workspace.ephemeral = run->remove && !run->name && !run->detach;
	choose_name(run, &workspace);
	run->spare = spare_take(sandbox, &workspace, &launch);
	if ((workspace.ephemeral ? workspace_save(sandbox->stack, &workspace, error)
				 : workspace_commit(sandbox->stack, &workspace, "session.created",
						    request->caller.operation, COMMIT_ATOMIC, error)) < 0) {
		launch_retire(sandbox, TAKE_POINTER(run->spare), workspace.id);
		return error_context(error, "cannot start a session");
	}
	*session = session_add(sandbox, &workspace);
	(*session)->sound = true;
	run->created = true;
	return 0;
}

static Session *obtain_session(Run *run, Error *error)
{
	Session *session = NULL;

	while (!session) {
		session = run->name ? session_acquire(run->request->sandbox, run->name, error) : NULL;
		if (!session && create_session(run, &session, error) < 0)
			return NULL;
	}
	if (run->spare)
		session_set_runtime(session, TAKE_POINTER(run->spare));
	else if (session_start(run->request, session, error) < 0) {
		if (run->created)
			session_delete(session);
		session_release(session);
		return NULL;
	}
	return session;
}

static unsigned afterwards(const Run *run)
{
	const Json *params = run->request->params;

	return (run->name ? 0 : AFTER_ONE_OFF) | (run->remove ? AFTER_REMOVE : 0) |
	       (json_get_boolean(params, "publish") ? AFTER_PUBLISH : 0) |
	       (json_get_boolean(params, "any_branch") ? AFTER_ANY_BRANCH : 0) |
	       (run->detach || !run->created ? AFTER_KEEP_RECORD : 0);
}

static int check_arguments(const Request *request, Error *error)
{
	JSON_FOREACH(item, json_get(request->params, "env"))
		if (!*item->string || *item->string == '=')
			return error_set(error, ERROR_USAGE, "--env needs NAME or NAME=VALUE, not '%.100s'",
					 item->string);
	return 0;
}

static int spawn(const Request *request, Session *session, uint32_t number, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList granted = { 0 };
	_cleanup_(strlist_clear) StringList environment = { 0 };
	const Json *params = request->params;
	const Json *mask = json_get(params, "umask");
	const CommandSpec command = {
		.number = number,
		.argv = &argv,
		.environment = &environment,
		.directory = request_directory(request),
		.umask = mask && mask->type == JSON_INTEGER ? (mode_t)mask->integer : 022,
		.timeout_ms = json_get_integer(params, "timeout_ms"),
		.stream = request->stream,
		.input = json_get_boolean(params, "input"),
		.terminal = json_get_boolean(params, "terminal"),
		.rows = (uint16_t)json_get_integer(params, "rows"),
		.columns = (uint16_t)json_get_integer(params, "columns"),
		.merge_output = json_get_boolean(params, "merge_output"),
	};

	json_get_strings(params, "argv", &argv);
	strlist_add_all(&granted, &request->settings->env);
	json_get_strings(params, "env", &granted);
	runtime_environment(launch_home(request), &request->environment, &granted, &environment);
	return runtime_spawn(session->runtime, &command, error);
}

static int start_command(Run *run, Session *session, Error *error)
{
	Request *request = run->request;
	const CommandRecord record = { .number = ++session->last_command,
				       .afterwards = afterwards(run),
				       .operation_id = request->operation_id };
	bool terminal = json_get_boolean(request->params, "terminal");
	bool settles = record.afterwards & (AFTER_ONE_OFF | AFTER_PUBLISH | AFTER_REMOVE) && !session->ephemeral;
	_cleanup_(strlist_clear) StringList environment = { 0 };

	if (command_record_start(request->sandbox->stack->db, session->id, &record, json_get(request->params, "argv"),
				 terminal, error) < 0) {
		if (run->created)
			session_delete(session);
		return -1;
	}
	if (settles)
		strlist_add_all(&environment, &request->environment);
	/* It cannot be settled before we let go of the session, so the request can still be added as a waiter below. */
	command_add(session, &record, &environment);
	request_started(request, session->name, record.number, terminal, settles);
	if (spawn(request, session, record.number, error) < 0) {
		command_lose(session, record.number, EXIT_EPHRUN_FAILED);
		return error_context(error, "cannot start the command in %s", session->name);
	}
	close_fd(&request->stream);
	if (run->detach)
		return settle_describe(request, session->id, session->name, record.number, error);
	command_add_waiter(session, record.number, request);
	return REQUEST_PASSED_ON;
}

int op_run(Request *request, Error *error)
{
	Run run = {
		.request = request,
		.name = json_get_string(request->params, "session"),
		.remove = json_get_boolean(request->params, "remove"),
		.detach = json_get_boolean(request->params, "detach"),
	};
	_cleanup_free_ char *earlier = NULL;

	if (check_arguments(request, error) < 0 ||
	    (request->key.retry && command_record_find_operation(request->sandbox->stack->db,
								 request->operation_id.text, &earlier, error) < 0))
		return -1;
	if (earlier)
		return op_wait_for(request, earlier, run.detach, error);
	_cleanup_session_ Session *session = obtain_session(&run, error);
	if (!session)
		return -1;
	int result = start_command(&run, session, error);
	if (run.created)
		spare_build(session->sandbox);
	return result;
}
