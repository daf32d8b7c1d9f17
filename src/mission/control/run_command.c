/* A controller that is a command: it runs on head, in a throwaway session, and its standard output is delivered. */
#include "src/base/fault.h"
#include "src/mission/control/control.h"
#include "src/mission/control/run.h"
#include "src/mission/events.h"
#include "src/mission/projects/acceptance.h"
#include "src/supervisor/command.h"
#include "src/supervisor/home_user.h"
#include "src/supervisor/session_terms.h"
#include "src/supervisor/start.h"

#define LOOK_UP_MS 200
#define LAST_WORDS_MAX 1000

/* Without the white space at its end, and with a space for each NUL. */
static const char *as_text(Buffer *output)
{
	for (size_t i = 0; i < output->size; i++)
		if (!output->data[i])
			output->data[i] = ' ';
	while (output->size > 0 && strchr(" \t\r\n", output->data[output->size - 1]))
		buffer_truncate(output, output->size - 1);
	return buffer_text(output);
}

static int judge(Run *run, const Session *session, const CommandEnd *end, Error *error)
{
	_cleanup_(command_log_clear) CommandLog log = { 0 };
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	if (runtime_read_log(directory, end->number, &log, error) < 0)
		return -1;
	run->said = xstrdup(as_text(&log.standard_output));
	if (end->exit_code == 0 && !end->timed_out)
		return 0;
	_cleanup_free_ char *words = text_abridge(as_text(&log.standard_error), LAST_WORDS_MAX);
	_cleanup_free_ char *how =
		end->timed_out ? xasprintf("passed its time of %s", format_duration(run->controller.timeout_ms).text)
			       : xasprintf("exited with status %d", end->exit_code);
	run->verdict = RUN_FAILED;
	run->trouble = xasprintf("it %s%s%s", how, *words ? ": " : "", words);
	return 0;
}

/* Without the session's lock. */
static int await_end(const Run *run, Session *session, uint32_t number, CommandEnd *end, Error *error)
{
	FAULT_POINT("controller.running");
	while (!command_await(session, number, LOOK_UP_MS, end)) {
		if (missions_are_exiting(run->missions))
			return error_set(error, ERROR_CANCELLED, "the supervisor is exiting");
		if (sandbox_check_alive(session->sandbox, error) < 0 || run_is_wanted(run, error) <= 0)
			return -1;
	}
	return 0;
}

/* Under the session's lock, which it lets go while the command runs. */
static int run_in(Run *run, Request *request, Session *session, const StringList *granted, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	CommandSpec spec = {
		.argv = &argv,
		.directory = session_root(session),
		.umask = 022,
		.timeout_ms = run->controller.timeout_ms,
		.stream = -1,
	};
	CommandEnd end = { 0 };

	strlist_add(&argv, "/bin/sh");
	strlist_add(&argv, "-c");
	strlist_add(&argv, json_get_string(run->controller.order, "command"));
	if (session_start(request, session, error) < 0 ||
	    start_command(&(Start){ .request = request }, session, &spec, granted, AFTER_AWAITED, error) < 0)
		return -1;
	pthread_mutex_unlock(&session->lock);
	int result = await_end(run, session, spec.number, &end, error);
	pthread_mutex_lock(&session->lock);
	return result < 0 ? -1 : judge(run, session, &end, error);
}

int run_command(Run *run, Error *error)
{
	_cleanup_(strlist_clear) StringList granted = { 0 };
	_cleanup_(request_freep) Request *request = run_request(run, &granted, error);
	_cleanup_free_ char *name = xasprintf(CONTROL_SESSION "%s", run->controller.run.id);
	_cleanup_(terms_clear) Terms asked = { 0 };
	_cleanup_(terms_clear) Terms terms = { 0 };

	terms_from_json(json_get(run->controller.order, "granted_terms"), &asked);
	if (!request || session_terms_choose(request, &asked, &terms, error) < 0)
		return -1;
	terms.may_publish = 0;
	/* The controller has a timeout of its own, and this is for the sessions of its missions. */
	terms.ttl_ms = 0;
	_cleanup_session_ Session *session = acceptance_add_session(request, name, &terms, error);
	if (!session)
		return -1;
	int result = run_in(run, request, session, &granted, error);
	if (!session->closed) {
		session_stop(session);
		session_delete(session);
	}
	return result;
}
