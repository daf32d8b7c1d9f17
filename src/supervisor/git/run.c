#include "src/supervisor/git/run.h"

#include <limits.h>
#include <signal.h>

#include "src/base/path.h"
#include "src/base/stream.h"
#include "src/catalog/git_login.h"
#include "src/supervisor/command.h"
#include "src/supervisor/git/explain.h"
#include "src/supervisor/home_user.h"
#include "src/supervisor/start.h"
#include "src/supervisor/unrecorded.h"

#define LOCAL_TIMEOUT_MS (2 * MINUTE_MS)
#define REMOTE_TIMEOUT_MS (10 * MINUTE_MS)
#define LOOK_UP_MS 200
#define LOGINS_MAX 32
#define IDENTITY_MAX 1000

/* Nobody is there to answer, and explain.c reads English. */
static const char *const fixed_variables[] = {
	"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never",
	"GIT_EDITOR=:",		 "LC_ALL=C",	 "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file",
};

void git_clear(Git *git)
{
	session_unref(git->session);
	free(git->path);
	strlist_clear(&git->options);
	strlist_clear(&git->variables);
	json_free(git->outcome);
	command_log_clear(&git->log);
}

/* Whether the user chose to let commands have it. That the caller has it is not enough. */
static bool is_handed_in(const Git *git, const char *variable)
{
	_cleanup_(strlist_clear) StringList given = { 0 };
	const Request *request = git->request;

	strlist_add_all(&given, &request->settings->env);
	strlist_add_all(&given, &git->variables);
	if (strlist_contains(&given, variable) && strlist_find_variable(&request->environment, variable))
		return true;
	if (strlist_find_variable(&given, variable))
		return true;
	strlist_clear(&given);
	json_get_strings(request->params, "secrets", &given);
	json_get_strings(json_get(request->params, "granted_terms"), "secrets", &given);
	return strlist_contains(&given, variable);
}

static int add_logins(Git *git, Error *error)
{
	_cleanup_(strlist_clear) StringList settings = { 0 };
	const Json *logins = json_get(git->request->params, "logins");

	if (json_count(logins) > LOGINS_MAX)
		return error_set(error, ERROR_LIMIT, "git can be given %d logins at most", LOGINS_MAX);
	for (const char *const *usual = git_usual_logins; *usual; usual++)
		if (is_handed_in(git, strchr(*usual, '=') + 1) && git_login_add(*usual, &settings, error) < 0)
			return -1;
	JSON_FOREACH(login, logins)
		if (git_login_add(login->string, &settings, error) < 0)
			return -1;
	ARRAY_FOREACH(setting, &settings) {
		strlist_add(&git->options, "-c");
		strlist_add(&git->options, *setting);
	}
	return 0;
}

static int add_identity(Git *git, const char *argument, const char *part, Error *error)
{
	const char *value = json_get_string(git->request->params, argument);

	if (!value || !*value)
		return 0;
	/* Git would drop these without a word. */
	if (strpbrk(value, "<>\r\n") || strlen(value) > IDENTITY_MAX)
		return error_set(error, ERROR_USAGE, "'%s' must be one line of at most %d bytes, without '<' or '>'",
				 argument, IDENTITY_MAX);
	strlist_take(&git->variables, xasprintf("GIT_AUTHOR_%s=%s", part, value));
	strlist_take(&git->variables, xasprintf("GIT_COMMITTER_%s=%s", part, value));
	return 0;
}

int git_open(Git *git, Request *request, const char *path, bool remote, Error *error)
{
	_cleanup_session_ Session *session = NULL;

	git->request = request;
	if (path && !*path)
		return error_set(error, ERROR_USAGE, "a path cannot be empty; the project's root is '.'");
	if (path && strlen(path) >= PATH_MAX)
		return error_set(error, ERROR_LIMIT, "a path has at most %d bytes", PATH_MAX - 1);
	if (!(session = session_acquire(request->sandbox, json_get_string(request->params, "workspace_session_id"),
					error)))
		return -1;
	git->session = session_ref(session);
	git->path = path_absolute(session_root(session), path ?: ".");
	git->timeout_ms = json_get_integer(request->params, "timeout_ms")
				  ?: remote ? REMOTE_TIMEOUT_MS
					    : LOCAL_TIMEOUT_MS;
	git->deadline_ms = monotonic_ms() + git->timeout_ms;
	json_get_strings(request->params, "granted_env", &git->variables);
	for (size_t i = 0; i < ARRAY_SIZE(fixed_variables); i++)
		strlist_add(&git->variables, fixed_variables[i]);
	if (add_identity(git, "author_name", "NAME", error) < 0 ||
	    add_identity(git, "author_email", "EMAIL", error) < 0)
		return -1;
	return remote ? add_logins(git, error) : 0;
}

static int start(Git *git, const StringList *argv, uint32_t *number, Error *error)
{
	Session *session = git->session;
	HOLD(&session->lock);
	CommandSpec spec = {
		.argv = argv,
		.directory = session_root(session),
		.umask = 022,
		.timeout_ms = MAX(git->deadline_ms - monotonic_ms(), 1),
		.stream = -1,
	};

	if (session->closed)
		return error_set(error, ERROR_NOT_FOUND, "the session %s has just been closed", session->name);
	if (session_start(git->request, session, error) < 0 ||
	    start_command(&(Start){ .request = git->request }, session, &spec, &git->variables, AFTER_KEEP_RECORD,
			  error) < 0)
		return -1;
	*number = spec.number;
	return 0;
}

/* On this signal git takes away its locks, and half a clone. */
static void interrupt(Session *session, uint32_t number)
{
	HOLD(&session->lock);
	Error ignored;

	if (session->runtime)
		runtime_signal(session->runtime, number, SIGTERM, &ignored);
}

static int await(const Git *git, uint32_t number, Error *error)
{
	Session *session = git->session;

	while (!command_await_settled(session, number, LOOK_UP_MS)) {
		if (sandbox_check_alive(session->sandbox, error) < 0)
			return -1;
		/* Its loop has ended, so it would never hear of git's end. */
		if (git->request->supervisor->finished) {
			error_set(error, ERROR_UNAVAILABLE, "the supervisor is exiting, and git goes on");
			return error_hint(error, "'ephrun wait %s:%u' tells how it ends", session->name, number);
		}
		if (waiting_is_abandoned(git->request)) {
			interrupt(session, number);
			return error_set(error, ERROR_CANCELLED, "the call was cancelled");
		}
	}
	return 0;
}

static int read_outcome(Git *git, uint32_t number, Error *error)
{
	const Session *session = git->session;
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	json_free(TAKE(git->outcome, json_new(JSON_OBJECT)));
	command_log_clear(&git->log);
	git->log = (CommandLog){ 0 };
	if (command_record_describe(session->sandbox->stack->db, session->id, session->name, number, true, found,
				    error) < 0)
		return -1;
	json_set_all(git->outcome, json_at(found, 0));
	unrecorded_describe(session->sandbox, session->id, number, git->outcome);
	if (!json_get(git->outcome, "exit_code"))
		return error_set(error, ERROR_NOT_FOUND, "the session %s was deleted while git ran", session->name);
	return runtime_read_log(directory, number, &git->log, error);
}

int git_try(Git *git, const char *const *words, const StringList *more, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	Jobs *jobs = git->request->supervisor->jobs;
	uint32_t number = 0;

	strlist_add(&argv, "git");
	strlist_add(&argv, "--no-pager");
	strlist_add_all(&argv, &git->options);
	for (; *words; words++)
		strlist_add(&argv, *words);
	if (more)
		strlist_add_all(&argv, more);
	if (start(git, &argv, &number, error) < 0)
		return -1;
	jobs_step_aside(jobs);
	int ended = await(git, number, error);
	jobs_step_in(jobs);
	if (ended < 0 || read_outcome(git, number, error) < 0)
		return -1;
	return (int)json_get_integer(git->outcome, "exit_code");
}

int git_run(Git *git, const char *const *words, const StringList *more, Error *error)
{
	int status = git_try(git, words, more, error);

	return status <= 0 ? status : git_explain(git, error);
}
