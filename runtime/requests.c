/* What the supervisor asks of a running init. */
#include <signal.h>

#include "runtime/connection.h"
#include "runtime/reaper.h"
#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/base/text.h"

#define CAPTURE_TIMEOUT_MS (10 * MINUTE_MS)

static int ask(Runtime *runtime, Message *request, Message *answer, Error *error)
{
	return runtime_call(runtime, request, ANSWER_TIMEOUT_MS, answer, error);
}

static int malformed_answer(Error *error)
{
	return error_set(error, ERROR_UNAVAILABLE, "the session's init gave a malformed answer");
}

static int ask_for_fd(Runtime *runtime, Message *request, Error *error)
{
	_cleanup_(message_clear) Message answer = { 0 };

	if (ask(runtime, request, &answer, error) < 0)
		return -1;
	return answer.fds.count == 1 ? message_take_fd(&answer, 0) : malformed_answer(error);
}

int runtime_open_project(Runtime *runtime, Error *error)
{
	_cleanup_close_ int place = ask_for_fd(runtime, &(Message){ .type = REQUEST_OPEN_PROJECT }, error);

	if (place < 0)
		return -1;
	/* Opened anew, so that each caller reads the directory at an offset of its own. */
	int fd = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? error_errno(error, "cannot open the session's project") : fd;
}

int runtime_open_netlink(Runtime *runtime, Error *error)
{
	return ask_for_fd(runtime, &(Message){ .type = REQUEST_OPEN_NETLINK }, error);
}

int runtime_open_socket(Runtime *runtime, const DoorSocket *wanted, Error *error)
{
	Message request = { .type = REQUEST_OPEN_SOCKET };

	buffer_append(&request.body, wanted, sizeof(*wanted));
	return ask_for_fd(runtime, &request, error);
}

int runtime_open_door(Runtime *runtime, Error *error)
{
	return ask_for_fd(runtime, &(Message){ .type = REQUEST_OPEN_DOOR }, error);
}

int runtime_conceal(Runtime *runtime, const StringList *variables, Error *error)
{
	Message request = { .type = REQUEST_CONCEAL };

	ARRAY_FOREACH(variable, variables)
		buffer_put_string(&request.body, *variable);
	return ask(runtime, &request, NULL, error);
}

void runtime_set_detour(Runtime *runtime, const RuntimeDetour *detour, void *context)
{
	runtime->detour = detour;
	runtime->detour_context = context;
}

int runtime_fetch(Runtime *runtime, Error *error)
{
	return runtime && runtime->detour && !runtime->frozen ? runtime->detour->fetch(runtime->detour_context, error)
							      : 0;
}

static int spawn(Runtime *runtime, const CommandSpec *command, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList environment = { 0 };
	CommandSpec actual = *command;
	Message request = { .type = REQUEST_SPAWN, .fds = { { command->stream }, command->stream >= 0 } };

	if (runtime && runtime->detour && !command->takes_no_detour &&
	    runtime->detour->divert(runtime->detour_context, runtime->frozen, &actual, &argv, &environment, error) < 0)
		return -1;
	wire_put_command(&request.body, &actual);
	return ask(runtime, &request, NULL, error);
}

int runtime_spawn(Runtime *runtime, const CommandSpec *command, Error *error)
{
	if (command->number == 0)
		return error_set(error, ERROR_USAGE, "commands are numbered from 1");
	return spawn(runtime, command, error);
}

int runtime_spawn_helper(Runtime *runtime, const CommandSpec *command, Error *error)
{
	CommandSpec helper = *command;

	helper.number = 0;
	helper.timeout_ms = 0;
	helper.input = helper.terminal = false;
	return spawn(runtime, &helper, error);
}

int runtime_attach(Runtime *runtime, uint32_t number, int stream, Error *error)
{
	Message request = { .type = REQUEST_ATTACH, .fds = { { stream }, 1 } };

	buffer_put_u32(&request.body, number);
	return ask(runtime, &request, NULL, error);
}

int runtime_write_input(Runtime *runtime, uint32_t number, const Buffer *input, bool ends, Error *error)
{
	Message request = { .type = REQUEST_INPUT };

	buffer_put_u32(&request.body, number);
	buffer_put_u32(&request.body, ends);
	buffer_append(&request.body, buffer_text(input), input->size);
	return ask(runtime, &request, NULL, error);
}

int runtime_signal(Runtime *runtime, uint32_t number, int signal, Error *error)
{
	Message request = { .type = REQUEST_SIGNAL };

	if (runtime && runtime->foreign && number == 0 && signal == SIGKILL) {
		pidfd_kill(runtime->pidfd);
		wait_readable(runtime->pidfd, monotonic_ms() + ANSWER_TIMEOUT_MS);
		return 0;
	}
	buffer_put_u32(&request.body, number);
	buffer_put_u32(&request.body, (uint32_t)signal);
	return ask(runtime, &request, NULL, error);
}

void process_list_clear(ProcessList *list)
{
	ARRAY_FOREACH(process, list)
		free(process->command_line);
	free(list->items);
	*list = (ProcessList){ 0 };
}

int runtime_list_processes(Runtime *runtime, ProcessList *processes, Error *error)
{
	_cleanup_(message_clear) Message answer = { 0 };

	if (ask(runtime, &(Message){ .type = REQUEST_LIST_PROCESSES }, &answer, error) < 0)
		return -1;
	Reader reader = message_reader(&answer);
	while (reader.size > 0 && !reader.failed) {
		ProcessInfo *process = ARRAY_PUSH(processes);
		process->pid = (pid_t)reader_u32(&reader);
		process->parent = (pid_t)reader_u32(&reader);
		process->command = reader_u32(&reader);
		process->state = (char)reader_u32(&reader);
		process->command_line = xstrdup(reader_string(&reader));
	}
	if (!reader.failed)
		return 0;
	process_list_clear(processes);
	return malformed_answer(error);
}

int runtime_knows_command(Runtime *runtime, uint32_t number, bool *known, Error *error)
{
	_cleanup_(message_clear) Message answer = { 0 };
	Message request = { .type = REQUEST_KNOWS_COMMAND };

	buffer_put_u32(&request.body, number);
	if (ask(runtime, &request, &answer, error) < 0)
		return -1;
	Reader reader = message_reader(&answer);
	*known = reader_u32(&reader);
	return reader.failed ? malformed_answer(error) : 0;
}

pid_t runtime_command_pid(Runtime *runtime, uint32_t number)
{
	_cleanup_(message_clear) Message answer = { 0 };
	Message request = { .type = REQUEST_KNOWS_COMMAND };
	Error ignored;

	buffer_put_u32(&request.body, number);
	if (ask(runtime, &request, &answer, &ignored) < 0)
		return 0;
	/* The answer of an older init ends after its first number. */
	Reader reader = message_reader(&answer);
	return reader_u32(&reader) ? (pid_t)reader_u32(&reader) : 0;
}

int runtime_freeze(Runtime *runtime, Error *error)
{
	Message request = { .type = REQUEST_FREEZE };

	if (!runtime || !runtime->detour)
		return ask(runtime, &request, NULL, error);
	_cleanup_close_ int still =
		runtime_fetch(runtime, error) < 0 ? -1 : runtime->detour->hold_still(runtime->detour_context, error);
	if (still < 0 || ask(runtime, &request, NULL, error) < 0)
		return -1;
	runtime->frozen = true;
	return 0;
}

void runtime_thaw(Runtime *runtime)
{
	Error error;

	if (runtime)
		runtime->frozen = false;
	ask(runtime, &(Message){ .type = REQUEST_THAW }, NULL, &error);
}

/* Acts as the helper's client. Hanging up on it, as each failure here does, makes init kill it. */
static int collect(int stream, const char *name, int64_t timeout_ms, size_t limit, Buffer *output, Error *error)
{
	_cleanup_free_ char *packet = xmalloc(1 + STREAM_PAYLOAD_MAX);
	int64_t deadline = monotonic_ms() + timeout_ms;

	for (size_t total = 0; wait_readable(stream, deadline);) {
		ssize_t size = socket_receive(stream, packet, 1 + STREAM_PAYLOAD_MAX, NULL);
		if (size <= 0)
			return error_set(error, ERROR_UNAVAILABLE, "the session stopped while %s ran", name);
		Reader payload = { .data = packet + 1, .size = (size_t)size - 1 };
		if (packet[0] == STREAM_EXIT) {
			uint32_t code = reader_u32(&payload);
			return payload.failed || code > UINT8_MAX ? malformed_answer(error) : (int)code;
		}
		if (packet[0] != STREAM_STDOUT)
			continue;
		total += payload.size;
		if (total > limit)
			return error_set(error, ERROR_LIMIT, "%s wrote more than %s", name, format_size(limit).text);
		buffer_append(output, payload.data, payload.size);
	}
	return error_set(error, ERROR_FAILED, "%s did not finish within %s", name, format_duration(timeout_ms).text);
}

int runtime_capture(Runtime *runtime, const CommandSpec *command, size_t limit, Buffer *output, Error *error)
{
	CommandSpec helper = *command;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_errno(error, "cannot make a socket for the session");
	_cleanup_close_ int ours = pair[0];
	helper.stream = pair[1];
	int spawned = runtime_spawn_helper(runtime, &helper, error);
	close_fd(&pair[1]);
	if (spawned < 0)
		return -1;
	return collect(ours, command->argv->items[0],
		       command->timeout_ms > 0 ? command->timeout_ms : CAPTURE_TIMEOUT_MS, limit, output, error);
}
