#include "src/supervisor/queue/trial.h"

#include "overlay/warm.h"
#include "src/base/clock.h"
#include "src/base/fault.h"
#include "src/supervisor/command.h"
#include "src/supervisor/home_user.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/start.h"

#define OUTPUT_SEARCHED (256 * KIB)
#define LOOK_UP_MS 100

void trial_clear(Trial *trial)
{
	buffer_clear(&trial->output);
}

static int write_warmth(const Batch *batch, Ticket *ticket, LayerId *id, Error *error)
{
	Session *session = ticket->session;
	/* Its warnings are about the session's files, which the publisher has heard already. */
	const Caller quiet = { .policy = ticket->request->caller.policy };
	HOLD(&session->lock);
	_cleanup_(session_thaw) Session *frozen = NULL;

	*id = 0;
	if (session->closed)
		return error_set(error, ERROR_CANCELLED, "it was closed while it waited for its check");
	/* Its outputs were built from the changes that it keeps too, which the check must not see. */
	if (ticket->offer.publish->partial)
		return 0;
	if (session_freeze(&frozen, session, error) < 0)
		return -1;
	return warm_write(batch, &session->workspace, &quiet, id, error);
}

/* With others in the batch, the check goes on for their sake. */
static int check_wanted(const TicketList *members, Error *error)
{
	Sandbox *sandbox = members->items[0]->session->sandbox;
	bool wanted = false;

	if (sandbox_check_alive(sandbox, error) < 0)
		return -1;
	HOLD(&sandbox->lock);
	ARRAY_FOREACH(ticket, members)
		wanted |= !(*ticket)->withdrawn && !(*ticket)->session->closed;
	return wanted ? 0 : error_set(error, ERROR_CANCELLED, "it was withdrawn while its check ran");
}

static int read_output(Trial *trial, const Session *session, Error *error)
{
	_cleanup_(command_log_clear) CommandLog log = { 0 };
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	if (runtime_read_log(directory, trial->end.number, &log, error) < 0)
		return -1;
	size_t cut = log.output.size - MIN(log.output.size, OUTPUT_SEARCHED);
	buffer_truncate(&trial->output, 0);
	buffer_append(&trial->output, buffer_text(&log.output) + cut, log.output.size - cut);
	trial->dropped = log.dropped + cut;
	return 0;
}

/* Under the session's lock, which it lets go while the command runs. */
static int run_one(Trial *trial, Start *start, Session *session, const TicketList *members, const char *command,
		   Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	CommandSpec spec = {
		.argv = &argv,
		.directory = session_root(session),
		.umask = 022,
		.timeout_ms = start->request->settings->check_timeout_ms,
		.stream = -1,
		.merge_output = true,
	};
	int result = 0;

	strlist_add(&argv, "/bin/sh");
	strlist_add(&argv, "-c");
	strlist_add(&argv, command);
	if (start_command(start, session, &spec, &(StringList){ 0 }, AFTER_AWAITED, error) < 0)
		return -1;
	pthread_mutex_unlock(&session->lock);
	FAULT_POINT("publish.checking");
	while (result == 0 && !command_await(session, spec.number, LOOK_UP_MS, &trial->end))
		result = check_wanted(members, error);
	pthread_mutex_lock(&session->lock);
	if (result < 0 || sandbox_check_alive(session->sandbox, error) < 0)
		return -1;
	/* That says nothing of the work. */
	if (trial->end.start_errnum != 0) {
		errno = trial->end.start_errnum;
		return error_errno(error, "cannot start its check '%.200s'", command);
	}
	if (trial->end.exit_code != 0)
		trial->failed = command;
	return read_output(trial, session, error);
}

static void note_trial(const Trial *trial, const Batch *batch, const TicketList *members)
{
	_cleanup_(buffer_clear) Buffer names = { 0 };
	const Ticket *first = members->items[0];

	ARRAY_FOREACH(ticket, members)
		buffer_printf(&names, "%s%s", names.size > 0 ? " " : "", (*ticket)->session->name);
	journal_note(first->session->sandbox, &(Event){ .name = trial->failed ? "check.failed" : "check.passed",
							.operation = first->request->caller.operation,
							.session = members->count == 1 ? first->session->name : NULL,
							.revision = batch->start,
							.detail = buffer_text(&names) });
}

int trial_run(Trial *trial, const Batch *batch, const TicketList *members, Error *error)
{
	Ticket *first = members->items[0];
	LayerList layers = batch->layers;
	Start start = { .request = first->request,
			.name = SESSION_HIDDEN "check",
			.terms = &first->terms,
			.layers = &layers,
			.ephemeral = true };
	int64_t began_ms = monotonic_ms();
	LayerId warmth;

	if (IN_PHASE(&first->request->caller, "warm", write_warmth(batch, first, &warmth, error)) < 0 ||
	    layers_push(&layers, warmth, error) < 0)
		return error_context(error, "cannot prepare its check");
	_cleanup_session_ Session *session = start_hidden_session(&start, error);
	if (!session)
		return error_context(error, "cannot start its check");
	int result = 0;
	for (size_t i = 0; i < first->checks->count && result == 0 && !trial->failed; i++)
		result = run_one(trial, &start, session, members, first->checks->items[i], error);
	session_delete(session);
	trial->duration_ms = monotonic_ms() - began_ms;
	if (result == 0)
		note_trial(trial, batch, members);
	return result;
}

Json *trial_describe(const Trial *trial, const Batch *batch, const StringList *checks)
{
	Json *check = json_new(JSON_OBJECT);
	const char *text = buffer_text(&trial->output);
	size_t cut = trial->output.size - MIN(trial->output.size, trial->failed ? TRIAL_OUTPUT_SHOWN : KIB);
	const char *line_end = cut > 0 ? memchr(text + cut, '\n', MIN(trial->output.size - cut, KIB / 2)) : NULL;

	if (line_end)
		cut = (size_t)(line_end + 1 - text);
	json_set(check, "commands", json_new_strings(checks));
	json_set_boolean(check, "passed", !trial->failed);
	json_set_integer(check, "exit_code", trial->end.exit_code);
	json_set_boolean(check, "timed_out", trial->end.timed_out);
	json_set_integer(check, "duration_ms", trial->duration_ms);
	json_set_integer(check, "batch_size", (int64_t)batch->count);
	if (!trial->failed)
		json_set_integer(check, "revision", batch->revision);
	json_set(check, "output", json_new_bytes(text + cut, trial->output.size - cut));
	json_set_integer(check, "dropped", (int64_t)(trial->dropped + cut));
	return check;
}
