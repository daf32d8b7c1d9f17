#include "src/supervisor/exec/operations.h"
#include "src/supervisor/branching.h"
#include "src/supervisor/network/network.h"

#include <signal.h>

#include "src/base/clock.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/exec/answer.h"
#include "src/supervisor/exec/shell.h"
#include "src/supervisor/home_user.h"
#include "src/supervisor/image/root.h"
#include "src/supervisor/limits/lifetime.h"
#include "src/supervisor/retry.h"
#include "src/supervisor/spare.h"
#include "src/supervisor/start.h"
#include "src/supervisor/target.h"

#define YIELD_MS (10 * SECOND_MS)
#define YIELD_AFTER_INPUT_MS SECOND_MS
#define TERMINAL_ROWS 40
#define TERMINAL_COLUMNS 120
#define CONTROL_C '\x03'
#define CONTROL_D '\x04'

int op_session_create(Request *request, Error *error)
{
	const char *profile = json_get_string(request->params, "network_profile");
	_cleanup_(terms_clear) Terms terms = { 0 };
	Start start = { .request = request,
			.name = json_get_string(request->params, "name"),
			.prefix = "ws",
			.terms = &terms,
			.only_new_terms = true };

	terms_from_json(json_get(request->params, "granted_terms"), &terms);
	terms.home_user |= json_get_boolean(request->params, "home_user");
	branching_read(&start, BRANCH_PREFERRED);
	if (text_equal(profile, "isolated"))
		terms_overlay(&terms, &(Terms){ .network = NETWORK_DENY });
	if (lifetime_prepare(request, error) < 0)
		return -1;
	_cleanup_session_ Session *session = start_session(&start, error);
	if (!session)
		return -1;
	if (!start.created && !request->key.unanswered) {
		error_set(error, ERROR_EXISTS, "a session named %s is open already", session->name);
		return error_hint(error, "go on in that one, or choose another name");
	}
	if (lifetime_begin(request, session, error) < 0) {
		if (start.created)
			session_delete(session);
		return -1;
	}
	spare_build(session->sandbox);
	sandbox_want_tidy(session->sandbox, TIDY_FLUSH);
	json_set_string(request->result, "workspace_session_id", session->name);
	json_set_string(request->result, "network_profile", profile ? profile : "shared");
	_cleanup_free_ char *network = network_summary(&session->terms);
	json_set_string(request->result, "network", network);
	json_set_string(request->result, "workspace_root", session_root(session));
	return 0;
}

/* NULL if it was not given. */
static const Json *given_input(const Request *request)
{
	const Json *text = json_get(request->params, "stdin");

	return text && text->type == JSON_STRING ? text : NULL;
}

static int check_input(const Request *request, Error *error)
{
	const Json *text = given_input(request);

	if (!text || text->length < RUNTIME_INPUT_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "'stdin' must be smaller than %s", format_size(RUNTIME_INPUT_MAX).text);
	return error_hint(error, "send it in parts, or write it to a file in the session");
}

/* Needs the session's lock. ERROR_NOT_FOUND if the command has ended. */
static int send_input(Session *session, uint32_t number, const Json *text, bool ends, bool terminal, Error *error)
{
	_cleanup_(buffer_clear) Buffer input = { 0 };

	if (text)
		buffer_append(&input, text->string, text->length);
	/* Within a line, a terminal's first EOF only hands that line over. */
	if (terminal && ends && input.size > 0 && input.data[input.size - 1] != '\n')
		buffer_append_char(&input, CONTROL_D);
	return runtime_write_input(session->runtime, number, &input, ends, error);
}

static CommandWait how_to_wait(const Request *request, int64_t default_yield_ms)
{
	const Json *given = json_get(request->params, "yield_time_ms");
	int64_t yield_ms = given && given->type == JSON_INTEGER ? given->integer : default_yield_ms;

	return (CommandWait){
		.retell = json_get_boolean(request->params, "split_output") ? answer_with_streams : answer_with_news,
		.deadline_ms = json_get_boolean(request->params, "wait") ? 0 : monotonic_ms() + yield_ms,
		.cancel_kills = request->operation->id == OPERATION_EXEC,
	};
}

/* A pager would wait for keys that nobody presses. What the call grants comes later, and so wins. */
static void turn_pagers_off(const StringList *configured, StringList *granted)
{
	static const char *const names[] = { "PAGER", "GIT_PAGER" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		bool chosen = false;

		ARRAY_FOREACH(item, configured) {
			const char *rest = text_after(*item, names[i]);

			chosen |= rest && (!*rest || *rest == '=');
		}
		if (!chosen)
			strlist_take(granted, xasprintf("%s=cat", names[i]));
	}
}

static int read_variables(const Request *request, StringList *granted, Error *error)
{
	turn_pagers_off(&request->settings->env, granted);
	json_get_strings(request->params, "granted_env", granted);
	JSON_FOREACH(item, json_get(request->params, "env")) {
		if (!*item->key || strchr(item->key, '='))
			return error_set(error, ERROR_USAGE, "'%.100s' in 'env' is not a variable's name", item->key);
		if (item->type != JSON_STRING || strlen(item->string) != item->length)
			return error_set(error, ERROR_USAGE, "%.100s in 'env' must be a string with no NUL in it",
					 item->key);
		strlist_take(granted, xasprintf("%s=%s", item->key, item->string));
	}
	return 0;
}

static int read_program(const Request *request, const StringList *granted, StringList *argv, Error *error)
{
	_cleanup_(strlist_clear) StringList variables = { 0 };
	const char *line = json_get_string(request->params, "cmd");

	strlist_add_all(&variables, &request->settings->env);
	strlist_add_all(&variables, granted);
	if (line)
		shell_argv(line, &variables, argv);
	else
		json_get_strings(request->params, "argv", argv);
	if (argv->count > 0)
		return 0;
	error_set(error, ERROR_USAGE, "exec needs 'cmd' or 'argv'");
	return error_hint(error, "pass a command line as cmd, such as \"make test\"");
}

static Session *session_for(Start *start, Error *error)
{
	if (!start->name) {
		_cleanup_(terms_clear) Terms terms = { 0 };

		terms_from_json(json_get(start->request->params, "granted_terms"), &terms);
		start->terms = &terms;
		start->for_one_command = true;
		Session *made = start_session(start, error);
		start->terms = NULL;
		return made;
	}
	_cleanup_session_ Session *session = session_acquire(start->request->sandbox, start->name, error);
	return session && session_start(start->request, session, error) == 0 ? TAKE_POINTER(session) : NULL;
}

static int start_in_cwd(const Start *start, Session *session, CommandSpec *spec, const StringList *granted,
			Error *error)
{
	_cleanup_(strlist_clear) StringList variables = { 0 };
	_cleanup_free_ char *directory =
		path_absolute(session_root(session), json_get_string(start->request->params, "cwd") ?: ".");
	unsigned afterwards = start->name ? AFTER_KEEP_RECORD : AFTER_ONE_OFF | AFTER_PUBLISH_WORK;

	strlist_take(&variables, xasprintf("PWD=%s", directory));
	strlist_add_all(&variables, granted);
	spec->directory = directory;
	int result = start_command(start, session, spec, &variables, afterwards, error);
	spec->directory = NULL;
	return result;
}

static int execute(Request *request, CommandSpec *spec, const StringList *granted, Error *error)
{
	Start start = { .request = request,
			.name = json_get_string(request->params, "workspace_session_id"),
			.prefix = "exec" };
	const Json *input = given_input(request);
	_cleanup_session_ Session *session = session_for(&start, error);

	/* A line that needs no shell starts with a bare name. */
	if (session && terms_have_root(&session->terms) && json_get(request->params, "cmd") &&
	    *spec->argv->items[0] == '/')
		replace_string(&spec->argv->items[0], xstrdup(root_find_shell(session)));
	if (!session || start_in_cwd(&start, session, spec, granted, error) < 0)
		return -1;
	if (input && spec->input && send_input(session, spec->number, input, true, spec->terminal, error) < 0 &&
	    error->code != ERROR_NOT_FOUND)
		caller_warn(&request->caller, "the command did not get its input: %s", error->message);
	/* Init remembers even a command that has ended, until it is settled. */
	pid_t pid = spec->merge_output ? 0 : runtime_command_pid(session->runtime, spec->number);
	if (pid > 0)
		json_set_integer(request->result, "pid", pid);
	CommandWait how = how_to_wait(request, YIELD_MS);
	command_add_waiter(session, spec->number, request, &how);
	if (start.created)
		spare_build(session->sandbox);
	return REQUEST_PASSED_ON;
}

static int rejoin(Request *request, const char *id, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };
	CommandWait how = how_to_wait(request, YIELD_MS);

	return target_find(request, id, &target, error) < 0 ? -1 : target_wait(request, &target, &how, error);
}

int op_exec(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList granted = { 0 };
	_cleanup_free_ char *earlier = NULL;
	const Json *input = given_input(request);
	bool terminal = json_get_boolean(request->params, "tty");
	CommandSpec spec = {
		.argv = &argv,
		.umask = 022,
		.timeout_ms = json_get_integer(request->params, "timeout_ms"),
		.stream = -1,
		.input = terminal || !input || input->length > 0,
		.terminal = terminal,
		.rows = TERMINAL_ROWS,
		.columns = TERMINAL_COLUMNS,
		/* Two pipes would lose the order of what is written to them. */
		.merge_output = !json_get_boolean(request->params, "split_output"),
	};

	if (check_input(request, error) < 0 || read_variables(request, &granted, error) < 0 ||
	    read_program(request, &granted, &argv, error) < 0 || retry_find_command(request, &earlier, error) < 0)
		return -1;
	return earlier ? rejoin(request, earlier, error) : execute(request, &spec, &granted, error);
}

static bool is_key(const Json *text, char key)
{
	return text && text->length == 1 && text->string[0] == key;
}

/* Without a terminal to do it, Ctrl-C and Ctrl-D by themselves still get their meanings. */
static int deliver(Request *request, const Target *target, Error *error)
{
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);
	Session *session = target->session;
	const Json *text = given_input(request);

	if (!session)
		return target_has_ended(target, error);
	if (command_record_describe(request->sandbox->stack->db, session->id, session->name, target->number, false,
				    found, error) < 0)
		return -1;
	bool terminal = json_get_boolean(json_at(found, 0), "terminal");
	HOLD(&session->lock);
	if (guard_session(request, session, error) < 0)
		return -1;
	if (!session->runtime || !text_equal(json_get_string(json_at(found, 0), "state"), "running"))
		return target_has_ended(target, error);
	if (!terminal && is_key(text, CONTROL_C))
		return runtime_signal(session->runtime, target->number, SIGINT, error);
	if (!terminal && is_key(text, CONTROL_D))
		return send_input(session, target->number, NULL, true, false, error);
	return send_input(session, target->number, text, json_get_boolean(request->params, "close_stdin"), terminal,
			  error);
}

int op_command_write(Request *request, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };
	const Json *text = given_input(request);
	bool sends = (text && text->length > 0) || json_get_boolean(request->params, "close_stdin");

	if (check_input(request, error) < 0 ||
	    target_find(request, json_get_string(request->params, "command_session_id"), &target, error) < 0)
		return -1;
	if (sends && deliver(request, &target, error) < 0) {
		if (error->code != ERROR_NOT_FOUND)
			return error_context(error, "cannot write to %s:%u", target.name, target.number);
		/* The caller could not know, and needs to hear how it ended. */
		caller_warn(&request->caller, "the command had ended, and did not get this input");
	}
	CommandWait how = how_to_wait(request, sends ? YIELD_AFTER_INPUT_MS : YIELD_MS);
	return target_wait(request, &target, &how, error);
}

int op_command_read(Request *request, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };
	const CommandWait how = { .retell = answer_with_lines, .deadline_ms = monotonic_ms() };

	if (target_find(request, json_get_string(request->params, "command_session_id"), &target, error) < 0)
		return -1;
	return target_wait(request, &target, &how, error);
}
