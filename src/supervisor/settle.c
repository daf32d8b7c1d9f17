#include "src/supervisor/settle.h"

#include "src/base/fault.h"
#include "src/catalog/protocol.h"
#include "src/supervisor/command.h"
#include "src/supervisor/facility.h"
#include "src/supervisor/network/blocked.h"
#include "src/supervisor/publishing.h"
#include "src/supervisor/queue/checks.h"
#include "src/supervisor/render.h"
#include "src/supervisor/unrecorded.h"

#define SPENT_SESSIONS_KEPT 50

typedef struct Settlement {
	Command *command;
	Session *session;
	Request *request; /* our own */
	Json *outcome;
	bool holds_work; /* a one-off was found to */
	bool deletes; /* the session goes, once the waiters have what they need from it */
} Settlement;

int settle_describe(Request *request, int64_t workspace, const char *session, uint32_t number, Error *error)
{
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);
	_cleanup_(command_log_clear) CommandLog log = { 0 };

	if (command_record_describe(request->sandbox->stack->db, workspace, session, number, true, found, error) < 0)
		return -1;
	if (json_count(found) == 0) {
		error_set(error, ERROR_NOT_FOUND, "the session %s has no command %u", session, number);
		return error_hint(error, "'ephrun ps --all %s' lists its commands", session);
	}
	json_set_all(request->result, json_at(found, 0));
	unrecorded_describe(request->sandbox, workspace, number, request->result);
	if (!json_get_boolean(request->params, "capture"))
		return 0;
	_cleanup_free_ char *directory = launch_directory(request->sandbox, workspace);
	if (runtime_read_log(directory, number, &log, error) < 0)
		return -1;
	json_set(request->result, "stdout", json_new_bytes(log.standard_output.data, log.standard_output.size));
	json_set(request->result, "stderr", json_new_bytes(log.standard_error.data, log.standard_error.size));
	json_set_integer(request->result, "dropped", (int64_t)log.dropped);
	return 0;
}

static void set_outcome(Settlement *settlement, const char *outcome)
{
	json_set_string(settlement->outcome, "outcome", outcome);
}

/* Deletes the session, unless it has to be @restorable or someone may still ask about the command. */
static int dispose(Settlement *settlement, Closure closure, bool restorable, Error *error)
{
	restorable |= !settlement->session->ephemeral && (settlement->command->record.afterwards & AFTER_KEEP_RECORD);
	if (restorable && session_close(settlement->request, settlement->session, closure, error) < 0)
		return -1;
	settlement->deletes = !restorable;
	return 0;
}

static int finish_one_off(Settlement *settlement, Error *error)
{
	_cleanup_(session_thaw) Session *frozen = NULL;
	_cleanup_capture_ Capture capture = { 0 };
	Session *session = settlement->session;
	Request *request = settlement->request;
	SessionRunner runner;
	const CaptureOptions options = { .runner = session_runner(&runner, request, session) };

	if (session_mend(request, session, error) < 0 ||
	    IN_PHASE(&request->caller, "freeze", session_freeze(&frozen, session, error)) < 0 ||
	    capture_workspace(session->sandbox->stack, &session->workspace, &options, &request->caller, &capture,
			      error) < 0)
		return -1;
	if (capture.changes.count > 0 || capture.new_commits) {
		json_set_integer(settlement->outcome, "change_count", (int64_t)render_count_changes(&capture.changes));
		settlement->holds_work = true;
		return 0;
	}
	bool left_out = capture.skipped.count > 0 || capture.git_work;
	bool spent = !left_out && settlement->command->record.afterwards & (AFTER_PUBLISH_WORK | AFTER_FROM_AFAR);
	if (dispose(settlement, spent ? CLOSED_SPENT : CLOSED_FINISHED, left_out, error) < 0)
		return -1;
	/* It must not write anything more between now and its end. */
	frozen = NULL;
	set_outcome(settlement, "closed");
	json_set_boolean(settlement->outcome, "restorable", left_out);
	return 0;
}

static int foresee_checks(const Settlement *settlement, Error *error)
{
	_cleanup_(strlist_clear) StringList checks = { 0 };

	if (checks_list(settlement->request, NULL, &checks, error) < 0)
		return -1;
	if (checks.count > 0)
		command_expect_delay(settlement->command);
	return 0;
}

static void publish(Settlement *settlement)
{
	PublishOptions options = { .any_branch = settlement->command->record.afterwards & AFTER_ANY_BRANCH };
	_cleanup_json_ Json *result = json_new(JSON_OBJECT);
	Error error;

	if ((!settlement->request->settings && request_load_settings(settlement->request, &error) < 0) ||
	    foresee_checks(settlement, &error) < 0 ||
	    publishing_run(settlement->request, settlement->session, &options, NULL, result, &error) < 0) {
		json_set(settlement->outcome, "publish_error", request_failure(settlement->request, &error));
		return;
	}
	set_outcome(settlement, "published");
	json_set(settlement->outcome, "published", TAKE_POINTER(result));
}

static int deal_with_session(Settlement *settlement, Error *error)
{
	const CommandRecord *record = &settlement->command->record;
	Session *session = settlement->session;
	/* A one-off that someone has gone on to use by its name is theirs now. */
	bool one_off = record->afterwards & AFTER_ONE_OFF && session->last_command == record->number;

	set_outcome(settlement, one_off ? "kept" : "open");
	if (session->closed) {
		set_outcome(settlement, "closed");
		json_set_boolean(settlement->outcome, "restorable", !session->ephemeral);
	} else if (record->afterwards & AFTER_REMOVE) {
		if (dispose(settlement, CLOSED_DISCARDED, false, error) < 0)
			return -1;
		set_outcome(settlement, "removed");
	} else if (record->afterwards & AFTER_PUBLISH && record->end.exit_code == 0) {
		publish(settlement);
	} else if (one_off &&
		   (request_load_settings(settlement->request, error) < 0 || finish_one_off(settlement, error) < 0)) {
		return -1;
	}
	if (settlement->holds_work && record->afterwards & AFTER_PUBLISH_WORK && record->end.exit_code == 0)
		publish(settlement);
	return 0;
}

static void forget_spent_sessions(Sandbox *sandbox)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	/* So that none is restored meanwhile. */
	HOLD(&sandbox->stack_lock);
	Error ignored;

	workspace_list_spent(sandbox->stack, SPENT_SESSIONS_KEPT, &ids, &ignored);
	ARRAY_FOREACH(text, &ids) {
		int64_t id = strtoll(*text, NULL, 10);
		if (workspace_forget(sandbox->stack, id, &ignored) == 0)
			launch_retire(sandbox, NULL, id);
	}
}

static void forget_old_commands(Session *session, uint32_t last)
{
	_cleanup_(strlist_clear) StringList numbers = { 0 };
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	Db *db = session->sandbox->stack->db;
	Error ignored;

	command_record_list_expired(db, session->id, last, &numbers, &ignored);
	ARRAY_FOREACH(text, &numbers) {
		uint32_t number = (uint32_t)strtoul(*text, NULL, 10);
		runtime_remove_log(directory, number);
		command_record_forget(db, session->id, number, &ignored);
	}
}

static int prepare_answer(const Settlement *settlement, const CommandWaiter *waiter, Error *error)
{
	const CommandRecord *record = &settlement->command->record;
	const Session *session = settlement->session;
	Request *request = waiter->request;

	if (settle_describe(request, session->id, session->name, record->number, error) < 0)
		return -1;
	/* The record lacks these if the session is about to be deleted. */
	command_describe_end(request->result, &record->end);
	json_set_all(request->result, settlement->outcome);
	return waiter->retell ? waiter->retell(request, session->id, record->number, error) : 0;
}

/* True if an answer invites its caller to read more of the output. */
static bool prepare_answers(const Settlement *settlement)
{
	Command *command = settlement->command;
	bool invites = false;

	for (size_t i = command->waiters.count; i-- > 0;) {
		CommandWaiter waiter = command->waiters.items[i];
		Error error;

		if (prepare_answer(settlement, &waiter, &error) == 0) {
			invites |= json_get(waiter.request->result, "command_session_id") != NULL;
			continue;
		}
		command->waiters.items[i] = command->waiters.items[--command->waiters.count];
		request_fail(waiter.request, RPC_OPERATION_FAILED, &error);
	}
	return invites;
}

static void record_outcome(const Settlement *settlement)
{
	Session *session = settlement->session;
	const CommandEnd *end = &settlement->command->record.end;
	Db *db = session->sandbox->stack->db;
	Error error;

	do {
		if (command_record_settle(db, session->id, end, settlement->outcome, &error) == 0)
			return;
	} while (db_make_room(db, RESERVE_TO_GO_ON, &error));
	supervisor_log("cannot record how a command in %s ended: %s", session->name, error.message);
	unrecorded_add(session->sandbox, session->id, end, settlement->outcome);
}

static void unlist(Command *command)
{
	Sandbox *sandbox = command->session->sandbox;

	command_unlist(command);
	HOLD(&sandbox->lock);
	ARRAY_FOREACH(session, &sandbox->settling) {
		if (*session != command->session)
			continue;
		*session = sandbox->settling.items[--sandbox->settling.count];
		break;
	}
}

static void settle(void *argument)
{
	Command *command = argument;
	_cleanup_json_ Json *outcome = json_new(JSON_OBJECT);
	_cleanup_session_ Session *session = session_ref(command->session);
	_cleanup_(request_freep) Request *request =
		request_new_internal(session->sandbox, &command->environment, command->record.operation_id.text);
	Settlement settlement = { .command = command, .session = session, .request = request, .outcome = outcome };
	Error error;

	lock_take(&session->lock);
	if (!session->closed)
		facilities_conclude(session, &command->record, outcome);
	json_get_strings(outcome, "warnings", &request->warnings);
	if (IN_PHASE(&request->caller, "settle", deal_with_session(&settlement, &error)) < 0)
		caller_warn(&request->caller, "the session %s is kept as it is: %s", session->name, error.message);
	JSON_FOREACH(warning, json_get(outcome, "warnings"))
		strlist_add_once(&request->warnings, warning->string);
	blocked_add_hints(outcome, session->closed || settlement.deletes ? NULL : session->name);
	if (request->warnings.count > 0)
		json_set(outcome, "warnings", json_new_strings(&request->warnings));
	if (!settlement.deletes)
		record_outcome(&settlement);
	FAULT_POINT("command.settled");
	unlist(command);
	if (prepare_answers(&settlement) && settlement.deletes &&
	    session_close(request, session, CLOSED_SPENT, &error) == 0) {
		settlement.deletes = false;
		record_outcome(&settlement);
	}
	if (settlement.deletes)
		session_delete(session);
	/* What a one-off left running in the background ends with it, and so does its hold on the supervisor. */
	bool stops = text_equal(json_get_string(outcome, "outcome"), "kept");
	if (stops && session->runtime)
		runtime_stop(session->runtime, false);
	while (command->waiters.count > 0)
		request_succeed(command->waiters.items[--command->waiters.count].request);
	waiting_wake(session->sandbox->supervisor->waiting, settled_topic(session->sandbox));
	if (stops)
		session_stop(session);
	if (!settlement.deletes) {
		forget_old_commands(session, command->record.number);
		sandbox_want_tidy(session->sandbox, TIDY_FLUSH);
	}
	if (session->workspace.closure == CLOSED_SPENT)
		forget_spent_sessions(session->sandbox);
	command_free(command);
}

void settle_later(Command *command)
{
	Sandbox *sandbox = command->session->sandbox;

	*ARRAY_PUSH(&sandbox->settling) = command->session;
	jobs_add(sandbox->supervisor->jobs, JOB_INTERNAL, settle, command);
}

Session *settle_find_session(Sandbox *sandbox, int64_t id)
{
	HOLD(&sandbox->lock);

	ARRAY_FOREACH(session, &sandbox->settling)
		if ((*session)->id == id)
			return session_ref(*session);
	return NULL;
}
