/* The operations on commands that have been started: ps, logs, attach, wait and kill. */
#include <signal.h>
#include <strings.h>

#include "src/base/file.h"
#include "src/supervisor/command.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/settle.h"

/* What "NAME" or "NAME:NUMBER" stands for. The session may be a closed one. */
typedef struct Target {
	char *name;
	int64_t workspace;
	Session *session; /* NULL if it is closed */
	uint32_t number;
	bool numbered;
} Target;

static void target_clear(Target *target)
{
	free(target->name);
	session_unref(target->session);
}

static int find_target(Request *request, const char *id, Target *target, Error *error)
{
	const char *colon = strchr(id, ':');
	Sandbox *sandbox = request->sandbox;
	Workspace closed;
	int64_t number = 0;

	target->name = xstrndup(id, colon ? (size_t)(colon - id) : strlen(id));
	if (catalog_check_name(target->name, error) < 0)
		return -1;
	if (colon && (!parse_integer(colon + 1, &number) || number < 1 || number > UINT32_MAX))
		return error_set(error, ERROR_USAGE, "'%.100s' is not a command's id, such as fix-login:3", id);
	target->numbered = colon != NULL;
	target->number = (uint32_t)number;
	target->session = sandbox ? session_find(sandbox, target->name) : NULL;
	if (target->session) {
		target->workspace = target->session->id;
		commands_poll(target->session);
	} else {
		int found = sandbox ? workspace_load_closed(sandbox->stack, target->name, &closed, error) : 0;
		if (found < 0)
			return -1;
		if (!found) {
			error_set(error, ERROR_NOT_FOUND, "there is no session named %s", target->name);
			return error_hint(error, "'ephrun ps --all' lists this project's commands");
		}
		target->workspace = closed.id;
	}
	if (!colon && command_record_last(sandbox->stack->db, target->workspace, &target->number, error) < 0)
		return -1;
	return target->number ? 0
			      : error_set(error, ERROR_NOT_FOUND, "the session %s has run no command", target->name);
}

static int wait_for_target(Request *request, const Target *target, Error *error)
{
	if (target->session && command_add_waiter(target->session, target->number, request))
		return REQUEST_PASSED_ON;
	return settle_describe(request, target->workspace, target->name, target->number, error);
}

int op_wait_for(Request *request, const char *id, bool detached, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };

	close_fd(&request->stream);
	if (find_target(request, id, &target, error) < 0)
		return -1;
	return detached ? settle_describe(request, target.workspace, target.name, target.number, error)
			: wait_for_target(request, &target, error);
}

int op_wait(Request *request, Error *error)
{
	return op_wait_for(request, json_get_string(request->params, "command"), false, error);
}

static int has_ended(const Target *target, Error *error)
{
	error_set(error, ERROR_NOT_FOUND, "the command %s:%u has ended", target->name, target->number);
	return error_hint(error, "'ephrun logs %s:%u' prints its output", target->name, target->number);
}

int op_attach(Request *request, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };

	if (find_target(request, json_get_string(request->params, "command"), &target, error) < 0)
		return -1;
	if (target.session && !target.numbered)
		commands_running(target.session, &target.number);
	if (settle_describe(request, target.workspace, target.name, target.number, error) < 0)
		return -1;
	if (!target.session || request->stream < 0)
		return target.session ? wait_for_target(request, &target, error) : has_ended(&target, error);
	HOLD(&target.session->lock);
	if (!target.session->runtime || json_get(request->result, "ended_ms"))
		return has_ended(&target, error);
	request_started(request, target.name, target.number, json_get_boolean(request->result, "terminal"), true);
	if (runtime_attach(target.session->runtime, target.number, request->stream, error) < 0)
		return error->code == ERROR_NOT_FOUND ? has_ended(&target, error) : -1;
	close_fd(&request->stream);
	return wait_for_target(request, &target, error);
}

/* Where the last @lines lines of @output begin. */
static size_t tail_start(const Buffer *output, int64_t lines)
{
	size_t at = output->size;

	for (; lines > 0 && at > 0; lines--) {
		const char *newline = memrchr(output->data, '\n', at - 1);
		at = newline ? (size_t)(newline - output->data) + 1 : 0;
	}
	return at;
}

int op_logs(Request *request, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };
	_cleanup_(command_log_clear) CommandLog log = { 0 };
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);
	const Json *tail = json_get(request->params, "tail");

	if (find_target(request, json_get_string(request->params, "command"), &target, error) < 0 ||
	    command_record_describe(request->sandbox->stack->db, target.workspace, target.name, target.number, false,
				    found, error) < 0)
		return -1;
	if (json_count(found) == 0)
		return settle_describe(request, target.workspace, target.name, target.number, error);
	_cleanup_free_ char *directory = launch_directory(request->sandbox, target.workspace);
	if (runtime_read_log(directory, target.number, &log, error) < 0)
		return -1;
	size_t start = tail && tail->type == JSON_INTEGER ? tail_start(&log.output, tail->integer) : 0;
	json_set_all(request->result, json_at(found, 0));
	json_set(request->result, "output", json_new_bytes(buffer_text(&log.output) + start, log.output.size - start));
	json_set_integer(request->result, "dropped", start > 0 ? 0 : (int64_t)log.dropped);
	return 0;
}

static int parse_signal(const char *text, Error *error)
{
	const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
	int64_t number;

	if (parse_integer(text, &number) && number > 0 && number < NSIG)
		return (int)number;
	for (int signal = 1; signal < NSIG; signal++)
		if (sigabbrev_np(signal) && strcasecmp(sigabbrev_np(signal), name) == 0)
			return signal;
	error_set(error, ERROR_USAGE, "'%.40s' is not a signal", text);
	return error_hint(error, "give a name such as TERM, INT or KILL, or a number");
}

int op_kill(Request *request, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };
	const char *name = json_get_string(request->params, "signal");
	int signal = name ? parse_signal(name, error) : SIGTERM;

	if (signal < 0 || find_target(request, json_get_string(request->params, "command"), &target, error) < 0)
		return -1;
	json_set_string(request->result, "session", target.name);
	json_set_integer(request->result, "signal", signal);
	if (!target.session)
		return has_ended(&target, error);
	HOLD(&target.session->lock);
	if (!target.session->runtime)
		return target.numbered ? has_ended(&target, error) : 0;
	return runtime_signal(target.session->runtime, target.numbered ? target.number : 0, signal, error);
}

static int list_processes(Session *session, Json *array, Error *error)
{
	_cleanup_(process_list_clear) ProcessList processes = { 0 };

	if (session->runtime && runtime_list_processes(session->runtime, &processes, error) < 0)
		return -1;
	ARRAY_FOREACH(process, &processes) {
		_cleanup_free_ char *id = xasprintf("%s:%u", session->name, process->command);
		Json *item = json_append(array, json_new(JSON_OBJECT));

		json_set_string(item, "session", session->name);
		json_set_integer(item, "pid", process->pid);
		json_set_integer(item, "parent", process->parent);
		if (process->command)
			json_set_string(item, "command", id);
		json_set(item, "state", json_new_bytes(&process->state, 1));
		json_set_string(item, "command_line", process->command_line);
	}
	return 0;
}

static int describe_session(Request *request, Session *session, Error *error)
{
	_cleanup_json_ Json *commands = json_new(JSON_ARRAY);
	bool all = json_get_boolean(request->params, "all");

	if (session->closed || (commands_running(session, NULL) == 0 && session->ephemeral))
		return 0;
	if (command_record_describe(session->sandbox->stack->db, session->id, session->name, 0, false, commands,
				    error) < 0)
		return -1;
	JSON_FOREACH(command, commands)
		if (all || !json_get(command, "ended_ms"))
			json_append(json_get(request->result, "commands"), json_copy(command));
	if (list_processes(session, json_get(request->result, "processes"), error) < 0)
		caller_warn(&request->caller, "cannot list the processes of %s: %s", session->name, error->message);
	return 0;
}

int op_ps(Request *request, Error *error)
{
	_cleanup_(session_list_clear) SessionList sessions = { 0 };
	const char *name = json_get_string(request->params, "session");

	json_set(request->result, "commands", json_new(JSON_ARRAY));
	json_set(request->result, "processes", json_new(JSON_ARRAY));
	if (name) {
		_cleanup_session_ Session *session = session_acquire(request->sandbox, name, error);
		return session ? describe_session(request, session, error) : -1;
	}
	if (request->sandbox)
		session_list(request->sandbox, &sessions);
	ARRAY_FOREACH(session, &sessions) {
		HOLD(&(*session)->lock);
		if (describe_session(request, *session, error) < 0)
			return -1;
	}
	return 0;
}
