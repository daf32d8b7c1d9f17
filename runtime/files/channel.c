/* The supervisor's line to a session's file agent, which is started when it is needed and leaves when it is not. */
#include "runtime/connection.h"
#include "runtime/files/call.h"
#include "src/base/file.h"
#include "src/base/text.h"

/* Removing a directory, or renaming one that came with the project, takes time for each file in it. */
#define TREE_TIMEOUT_MS (10 * MINUTE_MS)

/* Init kills the former agent, if it still lives. */
static int replace_agent(Runtime *runtime, Error *error)
{
	_cleanup_(message_clear) Message answer = { 0 };

	close_fd(&runtime->files);
	if (runtime_call(runtime, &(Message){ .type = REQUEST_OPEN_FILES }, ANSWER_TIMEOUT_MS, &answer, error) < 0)
		return -1;
	runtime->files = message_take_fd(&answer, 0);
	return runtime->files < 0 ? error_set(error, ERROR_UNAVAILABLE, "the session's init gave no file agent") : 0;
}

static int send_call(Runtime *runtime, const FileCall *call, Error *error)
{
	_cleanup_(buffer_clear) Buffer body = { 0 };

	wire_put_file_call(&body, call);
	const Message request = { .type = REQUEST_FILE,
				  .body = body,
				  .fds = { .items = { call->stream }, .count = file_call_has_stream(call) } };
	/* An agent that has left, or is leaving, refuses the message; so no call is carried out twice. */
	if (runtime->files >= 0 && message_send(runtime->files, &request) == 0)
		return 0;
	if (replace_agent(runtime, error) < 0)
		return -1;
	return message_send(runtime->files, &request) < 0 ? error_errno(error, "cannot reach the session's files") : 0;
}

/* Sets *@killed if the agent died with the call. */
static int try_call(Runtime *runtime, const FileCall *call, FileAnswer *answer, bool *killed, Error *error)
{
	_cleanup_(message_clear) Message reply = { 0 };
	int64_t timeout_ms =
		call->action == FILE_REMOVE || call->action == FILE_RENAME ? TREE_TIMEOUT_MS : ANSWER_TIMEOUT_MS;

	if (send_call(runtime, call, error) < 0)
		return -1;
	bool in_time = wait_readable(runtime->files, monotonic_ms() + timeout_ms);
	if (in_time && message_receive(runtime->files, &reply) > 0) {
		Reader reader = message_reader(&reply);

		if (reply.type == MESSAGE_FAILED)
			return wire_get_error(&reader, error);
		if (reply.type == MESSAGE_DONE && wire_get_file_answer(&reader, answer))
			return 0;
	}
	/* What it was doing must not land after we have said that it failed. */
	replace_agent(runtime, error);
	file_answer_clear(answer);
	*killed = in_time;
	if (in_time)
		error_format(error, ERROR_UNAVAILABLE, "the process that worked on %.800s in the session was killed",
			     call->path);
	else
		error_format(error, ERROR_UNAVAILABLE, "the session did not finish with %.800s within %s", call->path,
			     format_duration(timeout_ms).text);
	return error_hint(error, "see what state the path is in, and try again");
}

static int call_by_standin(Runtime *runtime, const FileCall *call, FileAnswer *answer, Error *error)
{
	_cleanup_(message_clear) Message reply = { 0 };
	Message request = { .type = REQUEST_FILE, .fds = { { call->stream }, file_call_has_stream(call) } };

	wire_put_file_call(&request.body, call);
	if (runtime_call(runtime, &request, TREE_TIMEOUT_MS, &reply, error) < 0)
		return -1;
	Reader reader = message_reader(&reply);
	return wire_get_file_answer(&reader, answer)
		       ? 0
		       : error_set(error, ERROR_UNAVAILABLE, "the session gave a malformed answer");
}

int runtime_file_call(Runtime *runtime, const FileCall *call, FileAnswer *answer, Error *error)
{
	if (runtime->standin)
		return call_by_standin(runtime, call, answer, error);
	if (runtime_fetch(runtime, error) < 0)
		return -1;
	bool harmless = call->action == FILE_READ || call->action == FILE_LIST || call->action == FILE_STAT;
	bool killed = false;
	int result = try_call(runtime, call, answer, &killed, error);

	return killed && harmless ? try_call(runtime, call, answer, &killed, error) : result;
}
