/* The operations on commands that have been started: ps, logs, attach, wait and kill. */
#include <signal.h>
#include <strings.h>

#include "runtime/log.h"
#include "src/base/base64.h"
#include "src/base/file.h"
#include "src/supervisor/command.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/settle.h"
#include "src/supervisor/target.h"

int op_wait_for(Request *request, const char *id, bool detached, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };

	close_fd(&request->stream);
	if (target_find(request, id, &target, error) < 0)
		return -1;
	return detached ? settle_describe(request, target.workspace, target.name, target.number, error)
			: target_wait(request, &target, &(CommandWait){ 0 }, error);
}

int op_wait(Request *request, Error *error)
{
	return op_wait_for(request, json_get_string(request->params, "command"), false, error);
}

int op_attach(Request *request, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };

	if (target_find(request, json_get_string(request->params, "command"), &target, error) < 0)
		return -1;
	if (target.session && !target.numbered)
		commands_running(target.session, &target.number);
	if (settle_describe(request, target.workspace, target.name, target.number, error) < 0)
		return -1;
	if (!target.session || request->stream < 0)
		return target.session ? target_wait(request, &target, &(CommandWait){ 0 }, error)
				      : target_has_ended(&target, error);
	HOLD(&target.session->lock);
	if (!target.session->runtime || json_get(request->result, "ended_ms"))
		return target_has_ended(&target, error);
	request_started(request, target.name, target.number, json_get_boolean(request->result, "terminal"), true);
	if (runtime_attach(target.session->runtime, target.number, request->stream, error) < 0)
		return error->code == ERROR_NOT_FOUND ? target_has_ended(&target, error) : -1;
	close_fd(&request->stream);
	return target_wait(request, &target, &(CommandWait){ 0 }, error);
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

/* One file of the log at a time. */
static int give_parts(Json *result, const char *directory, uint32_t number, uint64_t from, Error *error)
{
	_cleanup_close_ int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(buffer_clear) Buffer records = { 0 };
	LogPosition at = { .byte = from };

	if (fd < 0 ? errno != ENOENT : log_load_at(fd, number, from, &records, &at) < 0)
		return error_errno(error, "cannot read the log of command %u in %s", number, directory);
	json_set_string(result, "output", "");
	json_set_integer(result, "dropped", (int64_t)(MAX(at.byte, from) - from));
	Json *parts = json_set(result, "parts", json_new(JSON_ARRAY));
	Reader reader = { .data = records.data, .size = records.size };
	for (LogRecord record; log_next_record(&reader, &record); at.byte += record.size) {
		_cleanup_(buffer_clear) Buffer text = { 0 };
		uint64_t seen = MAX(at.byte, from) - at.byte;

		if (seen >= record.size)
			continue;
		Json *part = json_append(parts, json_new(JSON_OBJECT));
		base64_encode(&text, record.data + seen, record.size - seen);
		json_set_boolean(part, "stderr", record.is_error);
		json_set_string(part, "base64", buffer_text(&text));
	}
	return 0;
}

int op_logs(Request *request, Error *error)
{
	_cleanup_(target_clear) Target target = { 0 };
	_cleanup_(command_log_clear) CommandLog log = { 0 };
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);
	const Json *tail = json_get(request->params, "tail");
	const Json *from = json_get(request->params, "from_byte");

	if (target_find(request, json_get_string(request->params, "command"), &target, error) < 0 ||
	    command_record_describe(request->sandbox->stack->db, target.workspace, target.name, target.number, false,
				    found, error) < 0)
		return -1;
	if (json_count(found) == 0)
		return settle_describe(request, target.workspace, target.name, target.number, error);
	_cleanup_free_ char *directory = launch_directory(request->sandbox, target.workspace);
	json_set_all(request->result, json_at(found, 0));
	if (from && from->type == JSON_INTEGER)
		return give_parts(request->result, directory, target.number, (uint64_t)from->integer, error);
	if (runtime_read_log(directory, target.number, &log, error) < 0)
		return -1;
	size_t start = tail && tail->type == JSON_INTEGER ? tail_start(&log.output, tail->integer) : 0;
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

	if (signal < 0 || target_find(request, json_get_string(request->params, "command"), &target, error) < 0)
		return -1;
	json_set_string(request->result, "session", target.name);
	json_set_integer(request->result, "signal", signal);
	if (!target.session)
		return target_has_ended(&target, error);
	HOLD(&target.session->lock);
	if (!target.session->runtime)
		return target.numbered ? target_has_ended(&target, error) : 0;
	if (target.session->limits.paused && signal != SIGKILL)
		caller_warn(&request->caller,
			    "%s is paused, so the signal may wait for 'ephrun resume %s'; KILL does not", target.name,
			    target.name);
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

static void add_pid(const Session *session, Json *command)
{
	if (!session->runtime || json_get(command, "ended_ms"))
		return;
	const char *number = strrchr(json_get_string(command, "id"), ':') + 1;
	pid_t pid = runtime_command_pid(session->runtime, (uint32_t)strtoul(number, NULL, 10));

	if (pid > 0)
		json_set_integer(command, "pid", pid);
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
			add_pid(session, json_append(json_get(request->result, "commands"), json_copy(command)));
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
