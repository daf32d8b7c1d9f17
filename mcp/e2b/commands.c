/* Commands, in the foreground and in the background. */
#include <inttypes.h>

#include "mcp/e2b/tools.h"

static void run(Errand *errand, _unused_ const Json *outcome)
{
	e2b_add_logins(errand, errand_call_as_mapped(errand));
}

static void add_stream(Json *answer, const Json *result, const char *key)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	const Json *bytes = json_get(result, key);

	if (bytes)
		e2b_append_text(&text, bytes->string, bytes->length);
	json_set(answer, key, json_new_bytes(buffer_text(&text), text.size));
}

static void add_end(Errand *errand, Json *answer, const Json *result)
{
	e2b_copy(answer, "exitCode", result, "exit_code");
	add_stream(answer, result, "stdout");
	add_stream(answer, result, "stderr");
	if (json_get_integer(result, "dropped") > 0)
		errand_warn(errand, "%" PRId64 " bytes of output are left out; to see all, send it to a file",
			    json_get_integer(result, "dropped"));
	JSON_FOREACH(limit, json_get(result, "limits_hit"))
		if (text_equal(limit->string, "ttl"))
			errand_warn(errand, "the sandbox expired meanwhile: call sandbox_resume, with a timeoutMs that "
					    "is long enough");
}

static void tell_ended(Errand *errand, const Json *result)
{
	Json *answer = json_new(JSON_OBJECT);

	add_end(errand, answer, result);
	if (json_get_boolean(result, "timed_out")) {
		json_set_boolean(answer, "timedOut", true);
		json_set_string(answer, "hint",
				"It ran out of time. Give a larger timeoutMs, or use sandbox_exec_background.");
	}
	errand_answer(errand, answer, json_get_integer(result, "exit_code") != 0);
}

static void tell_started(Errand *errand, const Json *result)
{
	Json *answer = e2b_message("Background process started");

	e2b_copy(answer, "pid", result, "pid");
	e2b_copy(answer, "command", errand->arguments, "command");
	if (json_get(result, "exit_code")) {
		errand_warn(errand, "it has ended already");
		add_end(errand, answer, result);
	}
	errand_answer(errand, answer, false);
}

static void tell_processes(Errand *errand, const Json *result)
{
	Json *list = json_new(JSON_ARRAY);

	JSON_FOREACH(command, json_get(result, "commands")) {
		const Json *argv = json_get(command, "argv");

		if (!json_get(command, "pid") || json_count(argv) == 0)
			continue;
		Json *item = json_append(list, json_new(JSON_OBJECT));
		e2b_copy(item, "pid", command, "pid");
		json_set(item, "command", json_copy(json_at(argv, 0)));
		Json *args = json_set(item, "args", json_new(JSON_ARRAY));
		for (size_t i = 1; i < argv->count; i++)
			json_append(args, json_copy(json_at(argv, i)));
	}
	e2b_answer_list(errand, "processes", list, "No running processes.");
}

static void tell_killed(Errand *errand, _unused_ const Json *result)
{
	errand_say(errand, "Process %" PRId64 " killed successfully.", json_get_integer(errand->arguments, "pid"));
}

/* So that its port is free by the time of the answer. */
static void await_end(Errand *errand, _unused_ const Json *result)
{
	e2b_copy(errand_call(errand, OPERATION_WAIT, tell_killed, NULL), "command", errand->memo, "command");
}

static void kill_process(Errand *errand, const Json *result)
{
	int64_t pid = json_get_integer(errand->arguments, "pid");
	Error error;

	JSON_FOREACH(command, json_get(result, "commands")) {
		if (pid == 0 || json_get_integer(command, "pid") != pid)
			continue;
		Json *params = errand_call(errand, OPERATION_KILL, await_end, NULL);
		e2b_copy(params, "command", command, "id");
		e2b_copy(errand->memo, "command", command, "id");
		json_set_string(params, "signal", "KILL");
		return;
	}
	error_format(&error, ERROR_NOT_FOUND, "Process %" PRId64 " not found.", pid);
	error_format_hint(&error,
			  "take a pid from sandbox_process_list; for any other process, run kill with sandbox_exec");
	errand_fail(errand, &error);
}

/* clang-format off */

#define COMMAND \
	{ "command", VALUE_STRING, .required = true, .help = "A bash command line." }, \
	{ "cwd", VALUE_STRING, .help = "Its directory. Default " E2B_HOME "." }
#define VARIABLES { "envs", VALUE_OBJECT, .help = "Variables for this command alone." }
#define DEFAULTS(more) "{\"cwd\":\"" E2B_HOME "\",\"stdin\":\"\",\"split_output\":true," more "}"

const MappedTool e2b_command_tools[] = {
	{
		"sandbox_exec",
		"Run a command to its end, and get exitCode, stdout and stderr. Of a stream over 100,000 bytes you get the "
		"start and the end. For servers and watchers, use sandbox_exec_background.",
		ARGUMENTS(SANDBOX_ID, COMMAND,
			  { "timeoutMs", VALUE_DURATION, .help = "Kill it after this many milliseconds. Default 120000; 0 for never." },
			  VARIABLES),
		.destructive = true, .prepare = e2b_find_running, .perform = run, .operation = OPERATION_EXEC,
		.defaults = DEFAULTS("\"wait\":true,\"timeout_ms\":120000,\"max_output_bytes\":100000"),
		.passings = PASSINGS({ "command", "cmd" }, { "cwd", "cwd" }, { "envs", "env" }, { "timeoutMs", "timeout_ms" }),
		.tell = tell_ended,
	},
	{
		"sandbox_exec_background",
		"Start a command and get its pid. It runs until it ends, is killed or the sandbox expires. To read its output "
		"later, send that to a file.",
		ARGUMENTS(SANDBOX_ID, COMMAND, VARIABLES),
		.destructive = true, .prepare = e2b_find_running, .perform = run, .operation = OPERATION_EXEC,
		/* Long enough to tell of a program or a directory that is not there. */
		.defaults = DEFAULTS("\"yield_time_ms\":50"),
		.passings = PASSINGS({ "command", "cmd" }, { "cwd", "cwd" }, { "envs", "env" }),
		.tell = tell_started,
	},
	{
		"sandbox_process_list", "List the commands that these tools started and that still run, with their pids.",
		ARGUMENTS(SANDBOX_ID),
		.read_only = true, .prepare = e2b_find_running, .operation = OPERATION_PS, .tell = tell_processes,
	},
	{
		"sandbox_process_kill", "Kill such a command, and all that it started.",
		ARGUMENTS(SANDBOX_ID, { "pid", VALUE_INTEGER, .required = true,
					.help = "From sandbox_exec_background or sandbox_process_list." }),
		.destructive = true, .prepare = e2b_find_running, .operation = OPERATION_PS, .tell = kill_process,
	},
	END,
};
