#include "src/fleet/driver/keeper/plain.h"

#include <signal.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/driver/keeper/answer.h"
#include "src/fleet/driver/keeper/call.h"
#include "src/fleet/driver/wire/frames.h"
#include "src/fleet/driver/wire/order.h"
#include "src/fleet/driver/wire/places.h"

#define COMMAND_VARIABLE "EPHRUN_COMMAND_MARK"
/* The protocol has no command without a limit, and this is its longest. */
#define TIMEOUT_MAX_SECONDS 86400
#define TRUNCATED_NOTE "ephrun: the driver has cut the command's output short\n"

typedef struct Plain {
	const Json *record;
	Channel channel;
	ShortText mark;
} Plain;

static Json *exec_payload(const StringList *argv, const char *directory, const StringList *environment, int64_t seconds)
{
	Json *payload = json_new(JSON_OBJECT);

	json_set(payload, "argv", json_new_strings(argv));
	json_set_string(payload, "cwd", directory && *directory ? directory : NULL);
	Json *variables = json_set(payload, "env", json_new(JSON_OBJECT));
	ARRAY_FOREACH(variable, environment) {
		_cleanup_free_ char *name = xstrndup(*variable, strcspn(*variable, "="));

		json_set_string(variables, name, strchr(*variable, '=') ? strchr(*variable, '=') + 1 : "");
	}
	json_set_integer(payload, "timeout_seconds", MAX(MIN(seconds, TIMEOUT_MAX_SECONDS), 1));
	return payload;
}

static int execute(const Call *call, Execution *execution, Error *error)
{
	_cleanup_json_ Json *result = call_driver(call, error);

	return !result ? -1 : answer_exec(result, execution, error) < 0 ? call_blame(call, error) : 0;
}

static int run_our_program(const Plain *plain, const char *role, const char *first, const char *second, Error *error)
{
	const char *const words[] = { GUEST_PROGRAM, role, first, second };
	_cleanup_(execution_clear) Execution execution = { 0 };
	_cleanup_(strlist_clear) StringList argv = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		strlist_add(&argv, words[i]);
	_cleanup_json_ Json *payload =
		exec_payload(&argv, NULL, &(StringList){ 0 },
			     json_get_integer(json_get(plain->record, "driver"), "transfer_timeout") / SECOND_MS);
	const Call call = { plain->record, "exec", payload, .timeout_key = "transfer_timeout" };
	if (execute(&call, &execution, error) < 0)
		return -1;
	if (execution.exit_code == 0)
		return 0;
	_cleanup_free_ char *said = answer_excerpt(buffer_text(&execution.errors), false);
	return error_set(error, ERROR_FAILED, GUEST_PROGRAM " exited with status %d: %s", execution.exit_code, said);
}

static int spool_request(Plain *plain, Frame frame, const char *path, Error *error)
{
	_cleanup_(channel_close) Channel file = CHANNEL_ON(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));

	while (channel_queue(&file, frame.type, frame.payload.data, frame.payload.size, error) == 0) {
		if (frame.type == FRAME_DONE && channel_flush(&file, error) == 0)
			return 0;
		if (frame.type == FRAME_DONE)
			break;
		if (channel_expect(&plain->channel, &frame, error) < 0)
			return -1;
	}
	return error_errno(error, "cannot write %s", path);
}

/* Its bytes are for the session to judge. */
static int pass_answer(const Plain *plain, const char *path, Error *error)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char data[FRAME_CHUNK];
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
		error_set(error, ERROR_FAILED, "it left no regular file at its host_path");
		return call_blame(&(Call){ plain->record, .action = "export" }, error);
	}
	for (ssize_t got; (got = read(fd, data, sizeof(data))) > 0;)
		if (write_all(plain->channel.fd, data, (size_t)got) < 0)
			break;
	return 0;
}

static int sync_by_files(Plain *plain, const Frame *first, Error *error)
{
	_cleanup_free_ char *path = xasprintf("%s/sync-%s", json_get_string(plain->record, "work"), plain->mark.text);
	const char *request = GUEST_STATE "/request";
	const char *answer = GUEST_STATE "/answer";
	/* Home says nothing more, so the channel is readable only once it has given up. */
	const Call import = { plain->record, "import", .watched = plain->channel.fd };
	const Call export = { plain->record, "export", .watched = plain->channel.fd };
	bool failed = spool_request(plain, *first, path, error) < 0 ||
		      call_move_file(&import, path, request, 0600, error) < 0 || unlink(path) < 0 ||
		      run_our_program(plain, "sync", request, answer, error) < 0 ||
		      call_move_file(&export, path, answer, 0, error) < 0 || pass_answer(plain, path, error) < 0;

	remove_tree(AT_FDCWD, path);
	return failed ? -1 : 0;
}

static int pass_signal(const Plain *plain, uint32_t signal, Error *error)
{
	_cleanup_free_ char *number = xasprintf("%u", signal);
	_cleanup_free_ char *variable = xasprintf(COMMAND_VARIABLE "=%s", plain->mark.text);

	return run_our_program(plain, "signal", number, variable, error);
}

static int hear_stand_in(void *context, Error *error)
{
	Plain *plain = context;
	Frame frame;

	if (channel_fill(&plain->channel, error) < 0)
		return -1;
	while (channel_next(&plain->channel, &frame, error) > 0)
		if (frame.type == FRAME_SIGNAL && pass_signal(plain, reader_u32(&frame.payload), error) < 0)
			return -1;
	return 0;
}

static int send_output(Plain *plain, FrameType type, const Buffer *bytes, Error *error)
{
	for (size_t at = 0; at < bytes->size; at += FRAME_CHUNK)
		if (channel_queue(&plain->channel, type, bytes->data + at, MIN(bytes->size - at, FRAME_CHUNK), error) <
		    0)
			return -1;
	return 0;
}

static int run_by_exec(Plain *plain, Reader reader, Error *error)
{
	_cleanup_(execution_clear) Execution execution = { 0 };
	_cleanup_(order_clear) Order order = { 0 };
	Error ignored;

	if (!order_get(&reader, &order))
		return error_set(error, ERROR_FAILED, "the command is malformed");
	strlist_take(&order.environment, xasprintf(COMMAND_VARIABLE "=%s", plain->mark.text));
	const int64_t seconds = order.timeout_seconds ?: TIMEOUT_MAX_SECONDS;
	_cleanup_json_ Json *payload = exec_payload(&order.argv, order.directory, &order.environment, seconds);
	const Call call = { plain->record,
			    "exec",
			    payload,
			    .timeout_key = "transfer_timeout",
			    .extra_ms = seconds * SECOND_MS,
			    .watched = plain->channel.fd,
			    .hear = hear_stand_in,
			    .context = plain };
	if (execute(&call, &execution, error) < 0) {
		pass_signal(plain, SIGKILL, &ignored);
		return -1;
	}
	if (execution.truncated)
		buffer_append_text(&execution.errors, TRUNCATED_NOTE);
	const uint32_t exit[] = { (uint32_t)execution.exit_code, 0, false };
	if (send_output(plain, FRAME_STDOUT, &execution.output, error) < 0 ||
	    send_output(plain, FRAME_STDERR, &execution.errors, error) < 0)
		return -1;
	return channel_send_numbers(&plain->channel, FRAME_EXIT, exit, ARRAY_SIZE(exit), error);
}

void plain_serve(const Json *record, int socket)
{
	Plain plain = { .record = record, .channel = CHANNEL_ON(socket), .mark = random_hex(16) };
	Frame first;
	Error error;

	if (channel_expect(&plain.channel, &first, &error) == 0 &&
	    (first.type == FRAME_SYNC  ? sync_by_files(&plain, &first, &error)
	     : first.type == FRAME_RUN ? run_by_exec(&plain, first.payload, &error)
				       : frame_to_error(&first, &error)) < 0)
		channel_send_failure(&plain.channel, &error);
	channel_close(&plain.channel);
}
