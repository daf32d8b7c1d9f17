/* Sets a command's stream up, relays it, and learns how the command and its session ended. */
#include "src/cli/run.h"

#include <sys/socket.h>

#include "src/base/file.h"
#include "src/catalog/protocol.h"
#include "src/cli/input.h"
#include "src/cli/relay.h"
#include "src/cli/terminal.h"
#include "src/client/remote.h"

static bool can_share_terminal(const StandardStreams *streams, const Console *console)
{
	return !console->json && streams->input_is_terminal && streams->output_is_terminal;
}

static void add_umask(Json *params)
{
	mode_t mask = umask(0);

	umask(mask);
	json_set_integer(params, "umask", mask);
}

static void describe_streams(Json *params, const StandardStreams *streams, const Console *console)
{
	json_set_boolean(params, "input", streams->has_input);
	json_set_boolean(params, "merge_output", streams->outputs_are_one && !console->json);
	if (can_share_terminal(streams, console) && terminal_in_foreground(STDIN_FILENO)) {
		struct winsize size = terminal_size(STDOUT_FILENO);

		json_set_boolean(params, "terminal", true);
		json_set_integer(params, "rows", size.ws_row);
		json_set_integer(params, "columns", size.ws_col);
	}
}

/* Our end of the stream, or -1 if the call was over before the command started. */
static int start_command(Call *call, bool looks_on)
{
	int ends[2];
	Error error;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
		error_errno(&error, "cannot make the command's stream");
		call_fail(call, &error);
		return -1;
	}
	/* It waits in the stream, so there is no moment at which our end would be the command's. */
	if (looks_on)
		stream_send(ends[0], STREAM_LOOK_ON, NULL, 0);
	call_begin(call, ends[1]);
	while (!call->started && !call_is_over(call))
		call_step(call);
	if (!call->started)
		close_fd(&ends[0]);
	return ends[0];
}

static void answer_from_stream(Call *call, const RelayResult *relayed)
{
	Json *result = json_new(JSON_OBJECT);
	bool exited = relayed->ending == RELAY_EXITED;

	json_set_string(result, "id", json_get_string(call->started, "id"));
	json_set_string(result, "session", json_get_string(call->started, "session"));
	json_set_string(result, "state", exited ? "ended" : "running");
	if (exited) {
		json_set_integer(result, "exit_code", relayed->exit_code);
		json_set_boolean(result, "timed_out", relayed->timed_out);
	}
	json_free(TAKE_POINTER(call->failure));
	json_free(call->result);
	call->result = result;
}

/* The supervisor that started the command is gone. The next one finds the session, and deals with it. */
static void answer_from_next_supervisor(Call *call, bool captures)
{
	static const char *const shared[] = { "directory", "sandbox_id", "environment", "capture" };
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	_cleanup_(call_clear) Call waiting =
		CALL_INIT(.instance = call->instance, .operation = catalog_get(OPERATION_WAIT), .params = params,
			  .notify = call->notify, .context = call->context);

	json_set_string(params, "command", json_get_string(call->started, "id"));
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		if (json_get(call->params, shared[i]))
			json_set(params, shared[i], json_copy(json_get(call->params, shared[i])));
	if (captures)
		json_set_boolean(params, "capture", true);
	call_begin(&waiting, -1);
	call_finish(&waiting);
	json_free(call->failure);
	call->failure = TAKE_POINTER(waiting.failure);
	call->result = TAKE_POINTER(waiting.result);
}

static void warn(Console *console, char *text)
{
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);

	json_set_string(params, "message", text);
	console_notify(console, NOTIFICATION_WARNING, params);
	free(text);
}

/* The stream of a session on another node ends with the supervisor, and the rest of the output is in its log. */
static void finish_from_log(Call *call, const RelayResult *relayed, Console *console)
{
	static const char *const members[] = { "stdout", "stderr" };
	const char *id = json_get_string(call->started, "id");

	warn(console,
	     xasprintf("the supervisor was restarted, so this only waits for %s; 'ephrun attach %s' joins it", id, id));
	answer_from_next_supervisor(call, true);
	if (!call->result)
		return;
	bool is_whole = call->operation->id == OPERATION_RUN && json_get_integer(call->result, "dropped") == 0;
	for (int i = 0; i < 2; i++) {
		_cleanup_json_ Json *all = json_detach(call->result, members[i]);

		if (is_whole && all && all->type == JSON_STRING && all->length > relayed->received[i])
			standard_write_all(STDOUT_FILENO + i, all->string + relayed->received[i],
					   all->length - relayed->received[i]);
	}
	if (!is_whole)
		warn(console, xasprintf("the rest of its output is not shown; 'ephrun logs %s' has what is kept", id));
}

/* The server can no longer say what became of the command, so this says how to ask. */
static void explain_lost_server(Call *call, bool was_attached)
{
	const char *id = json_get_string(call->started, "id");
	const char *sandbox = json_get_string(call->params, "sandbox_id");
	_cleanup_free_ char *program = xasprintf("ephrun%s%s", sandbox ? " --sandbox " : "", sandbox ?: "");
	const char *proviso =
		json_get_boolean(call->params, "remove") ? ", until the server has noticed and removed it" : "";
	_cleanup_free_ char *hint =
		was_attached ? xasprintf("%s goes on, and '%s attach %s' joins it again", id, program, id)
			     : xasprintf("%s may still run. '%s logs %s' gives its output, '%s wait %s' its status and "
					 "'%s kill %s' ends it%s",
					 id, program, id, program, id, program, id, proviso);

	json_set_string(call->failure, "hint", hint);
}

static void learn_ending(Call *call, const RelayResult *relayed, Console *console)
{
	/* An agent's transcript is on the host only once the supervisor has answered. */
	bool stream_says_all = !json_get_boolean(call->started, "settles") && !console->json && !relayed->has_news &&
			       call->operation->id != OPERATION_AGENT;

	if (relayed->ending == RELAY_DETACHED || (relayed->ending == RELAY_EXITED && stream_says_all)) {
		answer_from_stream(call, relayed);
		return;
	}
	call_finish(call);
	if (call->lost && relayed->ending == RELAY_CLOSED && !console->json)
		finish_from_log(call, relayed, console);
	else if (call->lost)
		answer_from_next_supervisor(call, false);
}

bool run_command(Call *call, Json *params, Console *console)
{
	RelayOptions options = { .attached = call->operation->id == OPERATION_ATTACH,
				 .discard_output = console->json,
				 .screen_is_taken = &console->screen_is_taken };
	RelayResult relayed;
	Error error;

	if (!options.attached)
		add_umask(params);
	if (json_get_boolean(params, "detach")) {
		call_begin(call, -1);
		call_finish(call);
		return false;
	}
	options.streams = standard_inspect();
	if (!options.attached)
		describe_streams(params, &options.streams, console);
	bool looks_on = call->operation->id == OPERATION_AGENT && json_get_boolean(params, "terminal");
	options.attached |= looks_on;
	_cleanup_close_ int stream = start_command(call, looks_on);
	if (stream < 0)
		return false;

	console_end_progress(console);
	options.raw = json_get_boolean(call->started, "terminal") && can_share_terminal(&options.streams, console);
	if (relay_run(stream, call, &options, &relayed, &error) < 0) {
		call_fail(call, &error);
		return false;
	}
	close_fd(&stream);
	learn_ending(call, &relayed, console);
	if (remote_is_chosen() && error_code_from_name(json_get_string(call->failure, "code")) == ERROR_UNAVAILABLE)
		explain_lost_server(call, options.attached);
	if (relayed.write_errnum != 0 && call->result) {
		error_format_errno(&error, relayed.write_errnum, "cannot write the output of %s",
				   json_get_string(call->started, "id"));
		error_hint(&error, "if its session is still there, 'ephrun logs' has the output");
		call_fail(call, &error);
	}
	return relayed.interrupted;
}
