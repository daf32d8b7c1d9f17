#include "src/mission/projects/acceptance.h"

#include "src/base/fault.h"
#include "src/base/text.h"
#include "src/supervisor/command.h"
#include "src/supervisor/home_user.h"
#include "src/supervisor/session_terms.h"
#include "src/supervisor/start.h"

#define LOOK_UP_MS 200

/* What it runs is a mission's work, and may be hostile. */
static void drop_credentials(Terms *terms)
{
	terms_drop_agent(terms);
	terms->may_publish = 0;
}

/* Gives @request the stored terms as its arguments, and chooses the session's as for such a call. */
static int choose_terms(Request *request, const char *stored, Terms *terms, Error *error)
{
	_cleanup_(terms_clear) Terms asked = { 0 };

	request->params = json_parse(stored, strlen(stored), error);
	if (!request->params)
		return -1;
	request->directory = xstrdup_or_null(json_get_string(request->params, "directory"));
	terms_from_json(request->params, &asked);
	if (session_terms_choose(request, &asked, terms, error) < 0)
		return -1;
	drop_credentials(terms);
	terms->ttl_ms = 0;
	return 0;
}

char *acceptance_take_terms(Missions *missions, const Project *project, const Json *params, Error *error)
{
	_cleanup_(terms_clear) Terms asked = { 0 };
	_cleanup_(terms_clear) Terms chosen = { 0 };
	_cleanup_json_ Json *json = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	terms_from_json(json_get(params, "granted_terms"), &asked);
	drop_credentials(&asked);
	terms_from_json(params, &asked);
	if (asked.secrets.count > 0 || asked.repositories.count > 0 || asked.ssh_agent || asked.may_publish) {
		error_set(error, ERROR_USAGE, "an acceptance command gets no credential, and cannot publish");
		error_hint(error, "leave out --secret, --repository, --ssh-agent and --may-publish");
		return NULL;
	}
	if (terms_are_empty(&asked))
		return xstrdup("{}");
	terms_to_json(&asked, json);
	json_set_string(json, "directory", json_get_string(params, "directory"));
	json_write(&text, json);
	_cleanup_(request_freep) Request *request = project_request(missions, project, error);
	return !request || choose_terms(request, buffer_text(&text), &chosen, error) < 0 ? NULL : buffer_take(&text);
}

Session *acceptance_add_session(Request *request, const char *name, const Terms *terms, Error *error)
{
	Sandbox *sandbox = request->sandbox;
	HOLD_STACK(request);

	/* Where the checkout cannot be taken in, head is still a revision. */
	if (request_sync(request, &(SyncOptions){ 0 }, NULL, error) < 0 &&
	    (error->code != ERROR_BRANCH_CHANGED || !sandbox->ready))
		return NULL;
	const Workspace head = workspace_on_head(sandbox->stack, &sandbox->checkout->git_head);
	return start_add_hidden(request, &head, name, terms, error);
}

static int check_wanted(Missions *missions, const Sandbox *sandbox, const Track *track, Error *error)
{
	if (missions_are_exiting(missions))
		return error_set(error, ERROR_CANCELLED, "the supervisor is exiting");
	int current = sandbox_check_alive(sandbox, error) < 0 ? -1 : track_is_current(missions->db, track, error);
	return current == 0 ? error_set(error, ERROR_CANCELLED, "its command was changed") : MIN(current, 0);
}

static int read_output(const Session *session, uint32_t number, Buffer *output, Error *error)
{
	_cleanup_(command_log_clear) CommandLog log = { 0 };
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	if (runtime_read_log(directory, number, &log, error) < 0)
		return -1;
	const char *text = buffer_text(&log.output);
	size_t cut = log.output.size - MIN(log.output.size, RECEIPT_OUTPUT_MAX);
	for (int i = 0; cut > 0 && i < 3 && utf8_is_continuation(text[cut]); i++)
		cut++;
	buffer_append(output, text + cut, log.output.size - cut);
	return 0;
}

/* Under the session's lock, which it lets go while the command runs. */
static int run_in(Missions *missions, Request *request, Session *session, const Track *track, Receipt *receipt,
		  Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	CommandSpec spec = {
		.argv = &argv,
		.directory = session_root(session),
		.umask = 022,
		.timeout_ms = request->settings->check_timeout_ms,
		.stream = -1,
		.merge_output = true,
	};
	int64_t began_ms = monotonic_ms();
	CommandEnd end = { 0 };
	int result = 0;

	strlist_add(&argv, "/bin/sh");
	strlist_add(&argv, "-c");
	strlist_add(&argv, track->command);
	if (session_start(request, session, error) < 0 ||
	    start_command(&(Start){ .request = request }, session, &spec, &(StringList){ 0 }, AFTER_AWAITED, error) < 0)
		return -1;
	pthread_mutex_unlock(&session->lock);
	FAULT_POINT("track.verifying");
	for (bool ended = false; result == 0 && !ended;) {
		ended = command_await(session, spec.number, LOOK_UP_MS, &end);
		/* Also after its end: a command that a shutdown has killed says nothing of the track. */
		result = check_wanted(missions, session->sandbox, track, error);
	}
	pthread_mutex_lock(&session->lock);
	*receipt = (Receipt){
		.revision = session->workspace.mounted_revision,
		.exit_code = end.exit_code,
		.timed_out = end.timed_out,
		.time_ms = wall_ms(),
		.duration_ms = monotonic_ms() - began_ms,
	};
	return result < 0 ? -1 : read_output(session, spec.number, &receipt->output, error);
}

int acceptance_run(Missions *missions, const Project *project, const Track *track, Receipt *receipt, Error *error)
{
	_cleanup_(request_freep) Request *request = project_request(missions, project, error);
	_cleanup_(terms_clear) Terms terms = { 0 };

	if (!request || choose_terms(request, track->terms, &terms, error) < 0)
		return -1;
	_cleanup_free_ char *name = xasprintf(SESSION_HIDDEN "verify-%s", random_hex(6).text);
	_cleanup_session_ Session *session = acceptance_add_session(request, name, &terms, error);
	if (!session)
		return -1;
	int result = run_in(missions, request, session, track, receipt, error);
	if (!session->closed)
		session_delete(session);
	return result;
}
