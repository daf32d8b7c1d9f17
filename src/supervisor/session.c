#include "src/supervisor/session.h"

#include "overlay/delivery.h"
#include "overlay/update.h"
#include "src/base/clock.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/command.h"
#include "src/supervisor/exec/elsewhere.h"
#include "src/supervisor/facility.h"
#include "src/supervisor/fork/still.h"
#include "src/supervisor/home_user.h"
#include "src/supervisor/inside.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/limits/limits.h"
#include "src/supervisor/usage/meter.h"

#define GIT_TIMEOUT_MS (30 * SECOND_MS)

Session *session_add(Sandbox *sandbox, const Workspace *workspace, const Terms *terms)
{
	Session *session = xmalloc(sizeof(Session));

	*session = (Session){
		.sandbox = sandbox_ref(sandbox),
		.references = 2,
		.id = workspace->id,
		.name = xstrdup(workspace->name),
		.ephemeral = workspace->ephemeral,
		.home_user = terms->home_user,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.workspace = *workspace,
		.terms = terms_copy(terms),
		.kept_home = facilities_find_home(sandbox, terms),
	};
	/* Out of the usual order, which is safe while nobody else can know of the session. */
	pthread_mutex_lock(&session->lock);
	HOLD(&sandbox->lock);
	return *ARRAY_PUSH(&sandbox->sessions) = session;
}

Session *session_ref(Session *session)
{
	session->references++;
	return session;
}

void session_unref(Session *session)
{
	if (!session || --session->references > 0)
		return;
	sandbox_unref(session->sandbox);
	if (session->has_former_tmp)
		close_fd(&session->former_tmp);
	meter_free(session->meter);
	free(session->commands.items);
	strlist_clear(&session->first_environment);
	tracks_clear(&session->tracks);
	terms_clear(&session->terms);
	free(session->kept_home);
	free(session->name);
	free(session);
}

void session_release(Session *session)
{
	tracks_spoil(&session->tracks);
	pthread_mutex_unlock(&session->lock);
	session_unref(session);
}

Session *session_find(Sandbox *sandbox, const char *name)
{
	const char *id = text_after(name, SESSION_BY_ID);

	if (id)
		return session_find_id(sandbox, strtoll(id, NULL, 10));
	HOLD(&sandbox->lock);

	ARRAY_FOREACH(session, &sandbox->sessions)
		if (text_equal((*session)->name, name))
			return session_ref(*session);
	return NULL;
}

Session *session_find_id(Sandbox *sandbox, int64_t id)
{
	HOLD(&sandbox->lock);

	for (size_t i = sandbox->sessions.count; i-- > 0;)
		if (sandbox->sessions.items[i]->id == id)
			return session_ref(sandbox->sessions.items[i]);
	return NULL;
}

void session_list(Sandbox *sandbox, SessionList *sessions)
{
	HOLD(&sandbox->lock);

	ARRAY_FOREACH(session, &sandbox->sessions)
		*ARRAY_PUSH(sessions) = session_ref(*session);
}

void session_list_clear(SessionList *sessions)
{
	ARRAY_FOREACH(session, sessions)
		session_unref(*session);
	free(sessions->items);
	*sessions = (SessionList){ 0 };
}

Session *session_acquire(Sandbox *sandbox, const char *name, Error *error)
{
	Workspace closed;

	for (Session *session; sandbox && (session = session_find(sandbox, name));) {
		lock_take(&session->lock);
		if (!session->closed)
			return session;
		session_release(session);
	}
	if (sandbox && workspace_load_closed(sandbox->stack, name, &closed, error) > 0) {
		error_set(error, ERROR_NOT_FOUND, "the session %s is closed: it was %s", name,
			  closure_name(closed.closure));
		error_hint(error, "'ephrun restore %s' opens it again", name);
	} else {
		error_set(error, ERROR_NOT_FOUND, "there is no session named %s", name);
		error_hint(error, "'ephrun ls' lists this project's sessions; those of a project that has moved are "
				  "under its former path in 'ephrun sandbox ls'");
	}
	return NULL;
}

static void on_visit(void *session, int fd)
{
	inside_admit(session, fd);
}

static void give_runtime(Session *session, Runtime *runtime)
{
	HOLD(&session->sandbox->lock);

	runtime_on_visit(runtime, on_visit, session);
	session->runtime = runtime;
	session->runtime_lost = false;
	session->init_died = false;
	session->sandbox->supervisor->live_sessions++;
	commands_watch(session);
	meter_wake(session);
}

int session_set_runtime(Session *session, Runtime *runtime, bool found, Error *error)
{
	give_runtime(session, runtime);
	if (facilities_attach(session, found, error) == 0)
		return 0;
	if (!found)
		session_stop(session);
	return error_context(error, "cannot %s the session %s", found ? "take over" : "start", session->name);
}

/* The session's commands end with it. */
static Runtime *take_runtime(Session *session, bool ends_commands)
{
	Supervisor *supervisor = session->sandbox->supervisor;

	if (!session->runtime)
		return NULL;
	facilities_detach(session, ends_commands);
	HOLD(&session->sandbox->lock);
	commands_unwatch(session, ends_commands);
	supervisor->live_sessions--;
	supervisor_want_tick(supervisor);
	return TAKE_POINTER(session->runtime);
}

void session_stop(Session *session)
{
	Runtime *runtime = take_runtime(session, true);

	if (!runtime)
		return;
	runtime_stop(runtime, true);
	runtime_free(runtime);
	session->sound = false;
}

void session_retire(Session *session)
{
	launch_retire(session->sandbox, take_runtime(session, true), 0);
}

void session_reap(Session *session)
{
	if (commands_poll(session))
		return;
	session_stop(session);
	if (limits_have_expired(session)) {
		journal_note(session->sandbox, &(Event){ .name = "limit.ttl", .session = session->name });
		return;
	}
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	_cleanup_free_ char *words = runtime_last_words(directory);
	if (words)
		supervisor_log("the init of the session %s died, and had said: %s", session->name, words);
	journal_note(session->sandbox, &(Event){ .name = "session.lost", .session = session->name, .detail = words });
	HOLD(&session->sandbox->lock);
	session->init_died = true;
}

static int finish_update(Request *request, Session *session, Error *error)
{
	Stack *stack = session->sandbox->stack;
	int open = delivery_is_open(stack, session->id, error);

	if (open <= 0)
		return open;
	_cleanup_close_ int project = runtime_open_project(session->runtime, error);
	return project < 0 ? -1 : update_finish(stack, &session->workspace, project, &request->caller, error);
}

static Runtime *launch_here(Request *request, Session *session, Error *error)
{
	_cleanup_(launch_clear) Launch launch = launch_for(request, &session->terms);

	return launch_runtime(session->sandbox, &session->workspace, &launch, error);
}

int session_start(Request *request, Session *session, Error *error)
{
	if (guard_session(request, session, error) < 0)
		return -1;
	if (session->terms.node && session->runtime)
		elsewhere->catch_up(session);
	session_reap(session);
	if (session->runtime && runtime_check_version(session->runtime, error) < 0)
		return error_context(error, "cannot use %s", session->name);
	if (!session->runtime) {
		Runtime *runtime =
			IN_PHASE(&request->caller, "launch",
				 (session->terms.node ? elsewhere->launch : launch_here)(request, session, error));

		if (!runtime)
			return error_context(error, "cannot start the session %s", session->name);
		if (session_set_runtime(session, runtime, false, error) < 0)
			return -1;
		still_return_tmp(session);
	}
	if (!session->sound && finish_update(request, session, error) < 0)
		return -1;
	session->sound = true;
	return 0;
}

static int mend_here(Request *request, Session *session, Error *error)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	_cleanup_free_ char *upper = path_join(directory, WORKSPACE_UPPER);

	session_reap(session);
	/* A freeze finishes a directory rename that a failing disk has cut short, or fails. */
	if (session->runtime && runtime_needs_recovery(directory)) {
		_cleanup_(session_thaw) Session *frozen = NULL;

		if (session_freeze(&frozen, session, error) < 0)
			return -1;
	}
	if (session->sound)
		return 0;
	int open = delivery_is_open(session->sandbox->stack, session->id, error);
	if (open < 0)
		return -1;
	if (open || session->runtime || runtime_needs_recovery(directory) || access(upper, F_OK) < 0)
		return session_start(request, session, error);
	return 0;
}

int session_mend(Request *request, Session *session, Error *error)
{
	if (!session->terms.node)
		return mend_here(request, session, error);
	session_reap(session);
	int open = session->sound ? 0 : delivery_is_open(session->sandbox->stack, session->id, error);
	if (open < 0 || (open && session_start(request, session, error) < 0))
		return -1;
	return elsewhere->fetch(request, session, error);
}

static void take_off_list(Session *session)
{
	SessionList *list = &session->sandbox->sessions;
	HOLD(&session->sandbox->lock);

	session->closed = true;
	for (size_t i = list->count; i-- > 0;) {
		if (list->items[i] == session) {
			memmove(list->items + i, list->items + i + 1, (--list->count - i) * sizeof(Session *));
			session->references--;
			break;
		}
	}
}

void session_unlist(Session *session)
{
	FAULT_POINT("session.closed");
	facilities_closed(session);
	take_off_list(session);
	session_retire(session);
	sandbox_want_tidy(session->sandbox, TIDY_FLUSH | TIDY_COLLECT);
}

int session_close(Request *request, Session *session, Closure closure, Error *error)
{
	Workspace closed = session->workspace;

	workspace_set_closure(&closed, closure);
	if (request->closed_ms)
		closed.closed_ms = request->closed_ms;
	request->closed_ms = closed.closed_ms;
	if (workspace_commit(session->sandbox->stack, &closed, "session.closed", request->caller.operation,
			     COMMIT_ATOMIC, error) < 0)
		return -1;
	session->workspace = closed;
	session_unlist(session);
	return 0;
}

void session_delete(Session *session)
{
	Sandbox *sandbox = session->sandbox;
	Runtime *runtime = take_runtime(session, true);
	Error error;

	/* Its layers may go as soon as its record has. */
	if (runtime)
		runtime_stop(runtime, false);
	if (workspace_forget(sandbox->stack, session->id, &error) < 0 && !sandbox->removed)
		supervisor_log("cannot delete the session %s: %s", session->name, error.message);
	if (!session->ephemeral && !session->closed)
		journal_note(sandbox,
			     &(Event){ .name = "session.closed", .session = session->name, .detail = "deleted" });
	FAULT_POINT("session.forgotten");
	facilities_closed(session);
	take_off_list(session);
	launch_retire(sandbox, runtime, session->id);
	sandbox_want_tidy(sandbox, TIDY_FLUSH);
}

void session_abandon(Session *session)
{
	Runtime *runtime = take_runtime(session, false);

	if (runtime)
		runtime_free(runtime);
	commands_abandon(session);
	take_off_list(session);
}

static int run_git(void *context, const char *directory, const StringList *argv, size_t limit, Buffer *output,
		   Error *error)
{
	const SessionRunner *runner = context;
	_cleanup_(strlist_clear) StringList environment = { 0 };
	_cleanup_free_ char *path = path_join(session_root(runner->session), directory);
	const CommandSpec command = {
		.argv = argv,
		.environment = &environment,
		.directory = path,
		.umask = 022,
		.timeout_ms = GIT_TIMEOUT_MS,
		.stream = -1,
		.host_programs = true,
	};

	if (session_start(runner->request, runner->session, error) < 0)
		return -1;
	runtime_environment(launch_home(runner->request), &runner->request->environment, &(StringList){ 0 },
			    &environment);
	return runtime_capture(runner->session->runtime, &command, limit, output, error);
}

const GitRunner *session_runner(SessionRunner *runner, Request *request, Session *session)
{
	*runner = (SessionRunner){ { run_git, runner }, request, session };
	return &runner->runner;
}

int session_freeze(Session **frozen, Session *session, Error *error)
{
	if (!session->runtime)
		return 0;
	if (runtime_freeze(session->runtime, error) < 0)
		return -1;
	*frozen = session;
	FAULT_POINT("session.frozen");
	return 0;
}

void session_thaw(Session **frozen)
{
	if (*frozen && (*frozen)->runtime)
		runtime_thaw((*frozen)->runtime);
	*frozen = NULL;
}
