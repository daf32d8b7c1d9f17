#include "src/supervisor/start.h"

#include "overlay/history.h"
#include "src/base/fault.h"
#include "src/base/stream.h"
#include "src/supervisor/branching.h"
#include "src/supervisor/command.h"
#include "src/supervisor/enrolment.h"
#include "src/supervisor/exec/elsewhere.h"
#include "src/supervisor/facility.h"
#include "src/supervisor/image/root.h"
#include "src/supervisor/session_terms.h"
#include "src/supervisor/spare.h"
#include "src/supervisor/tidy.h"

#define SESSIONS_MAX 4096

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

static void choose_name(const Start *start, Workspace *workspace)
{
	if (start->name) {
		workspace_set_name(workspace, start->name);
		return;
	}
	for (bool taken = true; taken;) {
		_cleanup_free_ char *name = xasprintf("%s-%s", start->prefix, random_hex(6).text);
		_cleanup_(session_unrefp) Session *other = session_find(start->request->sandbox, name);

		workspace_set_name(workspace, name);
		taken = other != NULL;
	}
}

int start_check_room(Sandbox *sandbox, Error *error)
{
	HOLD(&sandbox->lock);

	if (sandbox->sessions.count < SESSIONS_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "this sandbox has %d open sessions, which is the most", SESSIONS_MAX);
	return error_hint(error, "publish or discard some");
}

/* Within a transaction. */
static int save_session(const Request *request, const Workspace *workspace, Error *error)
{
	const Stack *stack = request->sandbox->stack;

	if (workspace_save(stack, workspace, error) < 0)
		return -1;
	return workspace->ephemeral ? 0
				    : history_add_event(stack, "session.created", request->caller.operation,
							workspace->name, workspace->base_revision, error);
}

static int record_session(const Request *request, const Workspace *workspace, const Terms *terms, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	const Stack *stack = request->sandbox->stack;

	if (transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
	    save_session(request, workspace, error) < 0 ||
	    (!terms_are_empty(terms) && session_terms_save(stack, workspace->id, terms, error) < 0))
		return -1;
	return transaction_commit(&transaction, error);
}

static int enrol_session(Request *request, const Workspace *workspace, const Terms *terms, Error *error)
{
	_cleanup_enrolment_ Enrolment enrolment = { .terms = terms, .count = 1 };

	return enrolment_begin(request, &enrolment, error) < 0 ? -1 : record_session(request, workspace, terms, error);
}

static bool has_rival(const Start *start)
{
	_cleanup_(session_unrefp) Session *rival =
		start->name ? session_find(start->request->sandbox, start->name) : NULL;

	return rival != NULL;
}

/* Leaves *@session NULL if another request has made one of that name first. */
static int create_session(Start *start, const Terms *terms, Session **session, Runtime **spare, Error *error)
{
	Request *request = start->request;
	Sandbox *sandbox = request->sandbox;
	HOLD_STACK(request);
	_cleanup_(pin_release) Pin pin = { 0 };
	Workspace workspace;

	if (has_rival(start))
		return 0;
	if (start_check_room(sandbox, error) < 0 ||
	    request_sync(request, &(SyncOptions){ .any_branch = json_get_boolean(request->params, "any_branch") }, NULL,
			 error) < 0)
		return error_context(error, "cannot start a session");
	warn_of_collisions(request);
	if (branching_workspace(start, terms, &workspace, &pin, error) < 0)
		return -1;
	if (start->branching != BRANCH_NONE && has_rival(start))
		return 0;
	_cleanup_(launch_clear) Launch launch = launch_for(request, terms);
	choose_name(start, &workspace);
	if (start->shape) {
		workspace.id = ++sandbox->stack->last_workspace;
		sandbox_want_tidy(sandbox, TIDY_COLLECT);
		if (start->shape(start, &workspace, error) < 0)
			return -1;
	} else if (terms->mission || terms->node) {
		/* No spare has that home, or is on that node, so one would only take the place of a useful one. */
		workspace.id = ++sandbox->stack->last_workspace;
	} else {
		*spare = IN_PHASE(&request->caller, "take spare", spare_take(sandbox, &workspace, &launch));
	}
	/* Recovery deletes an ephemeral one that has no command. The command's record makes this one last. */
	Workspace record = workspace;
	record.ephemeral |= start->for_one_command;
	if (enrol_session(request, &record, terms, error) < 0) {
		launch_retire(sandbox, TAKE_POINTER(*spare), workspace.id);
		return error_context(error, "cannot start a session");
	}
	*session = session_add(sandbox, &workspace, terms);
	(*session)->sound = true;
	start->created = true;
	return 0;
}

/* Terms that the session cannot start with are taken back, or it could never be used again. */
static int start_with_more_terms(Request *request, Session *session, const Terms *asked, Error *error)
{
	_cleanup_(terms_clear) Terms former = terms_copy(&session->terms);
	Error ignored;

	if (session_terms_add(request, session, asked, error) < 0)
		return -1;
	if (session_start(request, session, error) == 0)
		return 0;
	if (!session->runtime)
		session_terms_replace(request, session, &former, &ignored);
	return -1;
}

Session *start_session(Start *start, Error *error)
{
	const Terms *asked = start->terms ? start->terms : &(Terms){ 0 };
	Session *session = NULL;
	Runtime *spare = NULL;

	while (!session) {
		session = start->name ? IN_PHASE(&start->request->caller, "lock session",
						 session_acquire(start->request->sandbox, start->name, error))
				      : NULL;
		_cleanup_(terms_clear) Terms terms = { 0 };
		if (!session && (session_terms_choose(start->request, asked, &terms, error) < 0 ||
				 create_session(start, &terms, &session, &spare, error) < 0))
			return NULL;
	}
	if ((!start->created && branching_check(start, session, error) < 0) ||
	    (!start->created && !start->only_new_terms && !terms_are_empty(asked) &&
	     start_with_more_terms(start->request, session, asked, error) < 0) ||
	    (spare ? session_set_runtime(session, spare, false, error)
		   : session_start(start->request, session, error)) < 0 ||
	    (start->created && start->branching != BRANCH_NONE &&
	     branching_begin(start->request, session, error) < 0)) {
		if (start->created)
			session_delete(session);
		session_release(session);
		return NULL;
	}
	if (start->created && !session->ephemeral)
		tidy_flush_at_once(session->sandbox);
	return session;
}

static Session *add_hidden(Request *request, Workspace workspace, const char *name, const Terms *terms, Error *error)
{
	workspace.id = ++request->sandbox->stack->last_workspace;
	workspace_set_name(&workspace, name);
	if (record_session(request, &workspace, terms, error) < 0)
		return NULL;
	Session *session = session_add(request->sandbox, &workspace, terms);
	session->sound = true;
	return session;
}

Session *start_add_hidden(Request *request, const Workspace *model, const char *name, const Terms *terms, Error *error)
{
	Workspace workspace = *model;

	workspace.ephemeral = true;
	return add_hidden(request, workspace, name, terms, error);
}

static Session *create_hidden_session(const Start *start, Error *error)
{
	Sandbox *sandbox = start->request->sandbox;
	HOLD(&sandbox->stack_lock);
	Workspace workspace = workspace_on_head(sandbox->stack, &sandbox->checkout->git_head);

	workspace.ephemeral = start->ephemeral;
	workspace.mounted = workspace.base = *start->layers;
	return add_hidden(start->request, workspace, start->name, start->terms, error);
}

Session *start_hidden_session(Start *start, Error *error)
{
	_cleanup_session_ Session *session = create_hidden_session(start, error);

	if (!session || session_start(start->request, session, error) == 0)
		return TAKE_POINTER(session);
	session_delete(session);
	return NULL;
}

static int spawn(Request *request, Session *session, CommandSpec spec, const StringList *granted, Error *error)
{
	_cleanup_(strlist_clear) StringList environment = { 0 };

	if (session->terms.node)
		return IN_PHASE(&request->caller, "spawn", elsewhere->spawn(request, session, &spec, granted, error));
	runtime_environment(terms_have_root(&session->terms) ? NULL : launch_home(request), &request->environment,
			    granted, &environment);
	spec.environment = &environment;
	return IN_PHASE(&request->caller, "spawn", runtime_spawn(session->runtime, &spec, error));
}

static int record_start(const Start *start, const Session *session, const CommandRecord *record,
			const CommandSpec *spec, Error *error)
{
	_cleanup_json_ Json *argv = json_new_strings(spec->argv);
	_cleanup_transaction_ Transaction transaction = { 0 };
	const Stack *stack = session->sandbox->stack;

	if (transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
	    (start->for_one_command && !session->ephemeral &&
	     save_session(start->request, &session->workspace, error) < 0) ||
	    command_record_start(stack->db, session->id, record, argv, spec->terminal, error) < 0 ||
	    ((!session->ephemeral || (start->request->key.key && !session_is_hidden(session))) &&
	     history_add_event(stack, "command.started", record->operation_id.text, session->name, 0, error) < 0))
		return -1;
	return transaction_commit(&transaction, error);
}

int start_command(const Start *start, Session *session, CommandSpec *spec, const StringList *granted,
		  unsigned afterwards, Error *error)
{
	Request *request = start->request;
	const CommandRecord record = { .number = ++session->last_command,
				       .afterwards = afterwards,
				       .operation_id = request->operation_id };
	bool settles = afterwards & (AFTER_ONE_OFF | AFTER_PUBLISH | AFTER_REMOVE) && !session->ephemeral;
	_cleanup_(strlist_clear) StringList environment = { 0 };
	_cleanup_(strlist_clear) StringList variables = { 0 };

	spec->number = record.number;
	/* The policy may have changed since it, or what it was forked or restored from, was made. */
	if ((!start->created && session_terms_meet(request, session, &session->terms, error) < 0) ||
	    facilities_admit(request, session, &variables, error) < 0 ||
	    record_start(start, session, &record, spec, error) < 0) {
		if (start->created)
			session_delete(session);
		return -1;
	}
	if (settles)
		strlist_add_all(&environment, &request->environment);
	command_add(session, &record, &environment);
	/* Only we can tell that a command has left its session past the limit on disk. */
	request_started(request, session->name, record.number, spec->terminal,
			settles || session->terms.disk_bytes > 0);
	strlist_add_all(&variables, &request->settings->env);
	strlist_add_all(&variables, granted);
	FAULT_POINT("command.starting");
	if (spawn(request, session, *spec, &variables, error) == 0)
		return 0;
	command_lose(session, record.number, EXIT_EPHRUN_FAILED);
	return error_context(error, "cannot start the command in %s", session->name);
}
