#include "src/supervisor/recovery.h"

#include <signal.h>

#include "overlay/apply_finish.h"
#include "overlay/delivery.h"
#include "overlay/events.h"
#include "overlay/fork/seal.h"
#include "overlay/resnap.h"
#include "overlay/verify/strays.h"
#include "runtime/image/store.h"
#include "src/base/fault.h"
#include "src/base/shortage.h"
#include "src/base/stream.h"
#include "src/supervisor/command.h"
#include "src/supervisor/exec/elsewhere.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/ports/forwards.h"
#include "src/supervisor/queue/checks.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/session_terms.h"

/* The supervisor's tables in a sandbox's database. */
static const char *const schemas[] = {
	command_schema, idempotency_schema, terms_schema, forwards_schema, checks_schema, NULL,
};

/* Gives NULL if the session has no init. Fails where a later try may find one, whose commands must not count as lost.
 */
static int reconnect(Sandbox *sandbox, const Workspace *workspace, const Terms *terms, Runtime **runtime, Error *error)
{
	_cleanup_free_ char *directory = launch_directory(sandbox, workspace->id);

	*runtime = terms->node ? elsewhere->reconnect(sandbox, workspace, terms, error)
			       : runtime_reconnect(directory, error);
	if (*runtime || error->code == ERROR_NOT_FOUND)
		return 0;
	if (errno_is_passing(error->errnum) || error->errnum == EAGAIN)
		return error_context(error, "cannot take over the session %s", workspace->name);
	supervisor_log("cannot reach the session %s: %s", workspace->name, error->message);
	return 0;
}

typedef enum Fate {
	FATE_KNOWN, /* it has ended, or its init will say when it does */
	FATE_LOST,
	FATE_NEVER_RAN, /* the crash came between its record and its start */
} Fate;

static Fate find_fate(const Session *session, Runtime *runtime, const CommandRecord *record)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	Error ignored;
	/* The commands of an init that cannot be asked count as running for as long as it does. */
	bool known = record->ended || (runtime && runtime_check_version(runtime, &ignored) < 0);
	bool asked = !known && runtime && runtime_knows_command(runtime, record->number, &known, &ignored) == 0;

	if (known)
		return FATE_KNOWN;
	/* Init forgets a command only once its end is recorded, which in an ephemeral session it never is. */
	if (session->ephemeral || record->number != session->last_command)
		return FATE_LOST;
	return asked || runtime_left_unused(directory) ? FATE_NEVER_RAN : FATE_LOST;
}

static void take_over_command(Session *session, Runtime *runtime, CommandRecord *record)
{
	Fate fate = find_fate(session, runtime, record);
	Error error;

	/* A retry with its key then runs it. */
	if (fate == FATE_NEVER_RAN && command_record_disown(session->sandbox->stack, session->id, record, &error) < 0)
		supervisor_log("cannot record that a command in %s never ran: %s", session->name, error.message);
	/* Its client has lost its connection, and will come back to ask. */
	record->afterwards |= AFTER_KEEP_RECORD;
	command_add(session, record, NULL);
	if (fate != FATE_KNOWN)
		command_lose(session, record->number,
			     fate == FATE_NEVER_RAN ? EXIT_EPHRUN_FAILED : EXIT_SIGNAL_BASE + SIGKILL);
}

static void take_over(Sandbox *sandbox, const Workspace *workspace, const Terms *terms, Runtime *runtime)
{
	_cleanup_session_ Session *session = session_add(sandbox, workspace, terms);
	CommandRecordList records = { 0 };
	Error error;

	if (command_record_last(sandbox->stack->db, workspace->id, &session->last_command, &error) < 0 ||
	    command_record_list_unsettled(sandbox->stack->db, workspace->id, &records, &error) < 0)
		supervisor_log("cannot read the commands of %s: %s", workspace->name, error.message);
	ARRAY_FOREACH(record, &records)
		take_over_command(session, runtime, record);
	FAULT_POINT("recovery.reconnected");
	if (runtime && session_set_runtime(session, runtime, true, &error) < 0)
		supervisor_log("%s", error.message);
	if (session_is_hidden(session) || (workspace->ephemeral && records.count == 0))
		session_delete(session);
	free(records.items);
}

/* All or none. A session must never go on under looser terms than it was given, nor pass for stopped while it runs. */
static int take_over_all(Sandbox *sandbox, const WorkspaceList *open, Error *error)
{
	_cleanup_free_ Terms *terms = xcalloc(open->count + 1, sizeof(Terms));
	_cleanup_free_ Runtime **runtimes = xcalloc(open->count + 1, sizeof(Runtime *));
	int result = 0;

	for (size_t i = 0; i < open->count && result == 0; i++)
		result = session_terms_load(sandbox->stack, open->items[i].id, &terms[i], error);
	for (size_t i = 0; i < open->count && result == 0; i++)
		result = reconnect(sandbox, &open->items[i], &terms[i], &runtimes[i], error);
	for (size_t i = 0; i < open->count; i++) {
		if (result == 0)
			take_over(sandbox, &open->items[i], &terms[i], runtimes[i]);
		else
			runtime_free(runtimes[i]);
		terms_clear(&terms[i]);
	}
	return result;
}

/* A crash can come between closing a session's record and ending its processes. */
static int finish_closing(Sandbox *sandbox, const Workspace *workspace, Error *error)
{
	Runtime *runtime;

	if (reconnect(sandbox, workspace, &(Terms){ 0 }, &runtime, error) < 0)
		return -1;
	launch_retire(sandbox, runtime, 0);
	return 0;
}

static void settle_in_closed(Db *db, const Workspace *workspace)
{
	CommandRecordList records = { 0 };
	Error ignored;

	command_record_list_unsettled(db, workspace->id, &records, &ignored);
	ARRAY_FOREACH(record, &records) {
		const CommandEnd killed = { .number = record->number,
					    .exit_code = EXIT_SIGNAL_BASE + SIGKILL,
					    .signal = SIGKILL,
					    .ended_ms = workspace->closed_ms };
		_cleanup_json_ Json *outcome = json_new(JSON_OBJECT);

		json_set_string(outcome, "outcome", workspace->closure == CLOSED_PUBLISHED ? "published" : "closed");
		command_record_settle(db, workspace->id, record->ended ? &record->end : &killed, outcome, &ignored);
	}
	free(records.items);
}

/* Or between that and recording what became of its commands. */
static int settle_all_closed(const Stack *stack, Error *error)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };

	if (command_record_list_unsettled_sessions(stack->db, &ids, error) < 0)
		return -1;
	ARRAY_FOREACH(id, &ids) {
		Workspace workspace = { 0 };
		int found = workspace_load(stack, strtoll(*id, NULL, 10), &workspace, error);

		if (found < 0)
			return -1;
		if (found && workspace.closed_ms)
			settle_in_closed(stack->db, &workspace);
	}
	return 0;
}

/* Nobody could reach the processes of such a session again. */
static int set_strays_aside(Sandbox *sandbox, Error *error)
{
	_cleanup_(strlist_clear) StringList moved = { 0 };
	int result = strays_set_aside(sandbox->stack, &moved, error);
	Error ignored;

	ARRAY_FOREACH(path, &moved) {
		supervisor_log("%s has no record, and is kept in case it is someone's work", *path);
		launch_retire(sandbox, runtime_reconnect(*path, &ignored), 0);
	}
	if (moved.count > 0)
		events_add(sandbox->stack,
			   &(Event){ .name = "found", .detail = "'ephrun doctor --store' says where it is kept" },
			   &ignored);
	return result;
}

int recovery_load(Sandbox *sandbox, Error *error)
{
	_cleanup_(workspace_list_clear) WorkspaceList open = { 0 };
	_cleanup_(workspace_list_clear) WorkspaceList closed = { 0 };

	if (sandbox->loaded)
		return 0;
	HOLD(&sandbox->stack_lock);
	if (sandbox->loaded)
		return 0;
	if (sandbox->removed)
		return sandbox_check_alive(sandbox, error);
	_cleanup_free_ char *directory = sandbox_directory(sandbox);
	if (!sandbox->stack)
		sandbox->stack = stack_open(directory, schemas, error);
	if (!sandbox->stack || resnap_if_cut(sandbox->stack, sandbox->checkout, error) < 0 ||
	    seal_recover(sandbox->stack, error) < 0 || set_strays_aside(sandbox, error) < 0 ||
	    workspace_load_all(sandbox->stack, false, &open, error) < 0 ||
	    workspace_load_unmeasured(sandbox->stack, &closed, error) < 0)
		return -1;
	FAULT_POINT("recovery.opened");
	sandbox->stack->on_event = journal_on_event;
	sandbox->stack->event_context = sandbox;
	/* One that has been measured was closed well before any crash. */
	ARRAY_FOREACH(workspace, &closed)
		if (finish_closing(sandbox, workspace, error) < 0)
			return -1;
	if (settle_all_closed(sandbox->stack, error) < 0 || take_over_all(sandbox, &open, error) < 0)
		return -1;
	FAULT_POINT("recovery.loaded");
	registry_label(sandbox);
	sandbox->loaded = true;
	journal_on_event(sandbox);
	sandbox_want_tidy(sandbox, TIDY_COLLECT);
	return 0;
}

static int finish_apply(Request *request, Error *error)
{
	Sandbox *sandbox = request->sandbox;
	HOLD(&sandbox->stack_lock);

	if (sandbox_check_alive(sandbox, error) < 0 ||
	    checkout_poll(sandbox->checkout, request->caller.policy, error) < 0)
		return -1;
	return apply_finish(sandbox->stack, sandbox->checkout, &request->caller, NULL, error);
}

/* One that is stopped has nobody to see its files, and is mended as it starts. */
static int finish_update(Request *request, int64_t id, Error *error)
{
	_cleanup_(session_unrefp) Session *session = session_find_id(request->sandbox, id);

	if (!session)
		return 0;
	HOLD(&session->lock);
	return session->runtime ? session_mend(request, session, error) : 0;
}

/* The next call would do this too, but till then the user's tools and a session's would see half of a change. */
static void finish_deliveries(Sandbox *sandbox)
{
	_cleanup_(request_freep) Request *request = request_new_internal(sandbox, NULL, NULL);
	_cleanup_(strlist_clear) StringList owners = { 0 };
	Error error;
	int result = delivery_list_owners(sandbox->stack, &owners, &error);

	if (result < 0 || (owners.count > 0 && request_load_settings(request, &error) < 0)) {
		supervisor_log("cannot finish the writes to %s: %s", sandbox->path, error.message);
		return;
	}
	ARRAY_FOREACH(text, &owners) {
		int64_t owner = strtoll(*text, NULL, 10);

		result = owner == DELIVERY_TO_CHECKOUT ? finish_apply(request, &error)
						       : finish_update(request, owner, &error);
		if (result < 0)
			supervisor_log("cannot finish a write to %s: %s", sandbox->path, error.message);
	}
	ARRAY_FOREACH(warning, &request->warnings)
		supervisor_log("%s: %s", sandbox->path, *warning);
}

void recovery_load_all(void *supervisor)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	Registry *registry = ((Supervisor *)supervisor)->registry;
	Error error;

	registry_list(registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes)
		if (recovery_load(*sandbox, &error) < 0)
			supervisor_log("cannot load the sandbox of %s: %s", sandbox_title(*sandbox), error.message);
	ARRAY_FOREACH(sandbox, &sandboxes)
		if ((*sandbox)->loaded)
			finish_deliveries(*sandbox);
	registry_clear_debris(registry);
	image_collect(((Supervisor *)supervisor)->instance.state_directory);
	if (idempotency_expire(registry_db(registry), &error) < 0)
		supervisor_log("%s", error.message);
}
