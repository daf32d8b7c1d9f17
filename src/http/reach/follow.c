#include "src/http/reach/follow.h"

#include <poll.h>
#include <signal.h>

#include "src/base/base64.h"
#include "src/base/clock.h"
#include "src/base/socket.h"
#include "src/base/stream.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"
#include "src/http/reach/answer.h"
#include "src/http/reach/server.h"

#define PAUSE_MIN_MS 20
#define PAUSE_MAX_MS 320
/* So much of what was shown is asked for again, since a log lacks secrets and what a full disk did not take. */
#define OVERLAP_MAX 256
#define KEY_DIGITS 24
#define CONTROL_C '\x03'
#define CONTROL_D '\x04'

static int64_t patience_ms = MINUTE_MS;
static int stream = -1;
static const Json *run;
static char *id;
static bool has_terminal;

/* These belong to the thread that follows the output. */
static uint64_t position;
static Buffer overlap;
static bool has_exited;

int follow_choose(Error *error)
{
	const char *given = getenv("EPHRUN_RECONNECT");

	if (!given || !*given || parse_duration(given, &patience_ms))
		return 0;
	error_set(error, ERROR_USAGE, "EPHRUN_RECONNECT must be a time, not '%.40s'", given);
	return error_hint(error, "set it to one such as 90s or 10m, or to 0 for no reconnecting");
}

/* A session that is removed takes the log and the status along. */
bool follow_is_wanted(const Json *params)
{
	return patience_ms > 0 && !json_get_boolean(params, "remove");
}

void follow_prepare(int client_stream, const Json *params, const Json *started)
{
	stream = client_stream;
	run = params;
	replace_string(&id, xstrdup(json_get_string(started, "id") ?: ""));
	has_terminal = json_get_boolean(started, "terminal");
}

void follow_note(const Buffer *packet)
{
	has_exited |= packet->data[0] == STREAM_EXIT;
	if (packet->data[0] != STREAM_STDOUT && packet->data[0] != STREAM_STDERR)
		return;
	size_t kept = MIN(packet->size - 1, OVERLAP_MAX);
	position += packet->size - 1;
	buffer_append(&overlap, packet->data + packet->size - kept, kept);
	if (overlap.size > OVERLAP_MAX)
		buffer_consume(&overlap, overlap.size - OVERLAP_MAX);
}

static void give(StreamPacket type, const void *payload, size_t size)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	buffer_append_char(&packet, (char)type);
	buffer_append(&packet, payload, size);
	socket_send(stream, packet.data, packet.size, NULL);
}

/* Takes over @text. It goes with the output, so that it stands where it applies. */
static void tell(char *text)
{
	_cleanup_free_ char *line = xasprintf(has_terminal ? "\r\nephrun: %s\r\n" : "ephrun: %s\n", text);

	give(STREAM_STDERR, line, strlen(line));
	free(text);
}

static Json *new_params(const char *key)
{
	Json *params = json_new(JSON_OBJECT);

	json_set_string(params, key, id);
	json_set_string(params, "sandbox_id", json_get_string(run, "sandbox_id"));
	return params;
}

static Json *new_input(Reader input, bool ends)
{
	_cleanup_free_ char *once = xasprintf(PRIVATE_KEY_PREFIX "%s", random_hex(KEY_DIGITS).text);
	Json *params = new_params("command_session_id");

	json_set_string(params, "idempotency_key", once);
	json_set(params, "stdin", json_new_bytes(input.data, input.size));
	json_set_boolean(params, "close_stdin", ends);
	json_set_integer(params, "yield_time_ms", 0);
	return params;
}

/* @post keeps its connection for the next call. */
static Json *ask(Post *post, OperationId what, const Json *params, Json **failure)
{
	const Operation *operation = catalog_get(what);
	_cleanup_free_ char *path = xasprintf("/api/v1/%s", operation->name);
	_cleanup_(buffer_clear) Buffer body = { 0 };
	Error error;

	json_write(&body, params);
	*post = (Post){ .easy = post->easy, .path = path, .body = &body, .is_brief = what != OPERATION_WAIT };
	*failure = server_post(post, &error) < 0 ? json_from_error(&error) : NULL;
	_cleanup_json_ Json *result = *failure ? NULL : server_read_answer(post, failure);
	buffer_clear(&post->answer);
	post->path = NULL;
	post->body = NULL;
	if (!result || answer_fits(operation->result, result))
		return TAKE_POINTER(result);
	*failure = server_describe_nonsense();
	return NULL;
}

static ErrorCode code_of(const Post *post, const Json *failure)
{
	return post->status == STATUS_TOO_MANY ? ERROR_BUSY : error_code_from_name(json_get_string(failure, "code"));
}

static bool may_pass(ErrorCode code)
{
	return code == ERROR_UNAVAILABLE || code == ERROR_BUSY;
}

static Json *ask_patiently(Post *post, OperationId what, const Json *params, Json **failure)
{
	int64_t deadline_ms = what == OPERATION_WAIT ? 0 : monotonic_ms() + patience_ms;

	for (bool first = true;; first = false) {
		Json *result = ask(post, what, params, failure);

		deadline_ms = deadline_ms ?: monotonic_ms() + patience_ms;
		if (result || !may_pass(code_of(post, *failure)) || monotonic_ms() >= deadline_ms)
			return result;
		json_free(TAKE_POINTER(*failure));
		if (first)
			tell(xasprintf("the server cannot be reached; trying again for %s%s",
				       format_duration(patience_ms).text,
				       has_terminal ? ". Keys are dropped meanwhile, and Ctrl-C gives up" : ""));
		poll(NULL, 0, PAUSE_MAX_MS);
	}
}

static void show(StreamPacket type, Reader bytes)
{
	size_t known = MIN(bytes.size, overlap.size);

	position += bytes.size;
	if (known > 0 && memcmp(reader_bytes(&bytes, known), overlap.data, known) != 0) {
		tell(xstrdup("the log differs from what was shown, so some output may be missing or repeated here"));
		buffer_clear(&overlap);
	} else if (known > 0) {
		buffer_consume(&overlap, known);
	}
	if (bytes.size > 0)
		give(type, bytes.data, bytes.size);
}

/* False if @log is malformed. */
static bool show_parts(const Json *log)
{
	uint64_t dropped = (uint64_t)MAX(json_get_integer(log, "dropped"), 0);

	if (dropped > overlap.size)
		tell(xasprintf("%s of output is missing here, which the log has not kept",
			       format_size(dropped - overlap.size).text));
	if (dropped > 0 && overlap.size > 0)
		buffer_consume(&overlap, MIN(dropped, overlap.size));
	position += dropped;
	JSON_FOREACH(part, json_get(log, "parts")) {
		_cleanup_(buffer_clear) Buffer bytes = { 0 };
		const char *text = json_get_string(part, "base64");

		if (!text || !base64_decode(&bytes, text, strlen(text)) || bytes.size > STREAM_PAYLOAD_MAX)
			return false;
		show(json_get_boolean(part, "stderr") ? STREAM_STDERR : STREAM_STDOUT,
		     (Reader){ .data = bytes.data, .size = bytes.size });
	}
	return json_get(log, "parts") != NULL;
}

/* Until the log has no more, and the command has ended. Gives the failure, if any. */
static Json *show_log(Post *post)
{
	_cleanup_json_ Json *params = new_params("command");
	Json *failure = NULL;

	for (int pause_ms = PAUSE_MIN_MS;;) {
		json_set_integer(params, "from_byte", (int64_t)position);
		_cleanup_json_ Json *log = ask_patiently(post, OPERATION_LOGS, params, &failure);

		if (!log || !show_parts(log))
			return failure ?: server_describe_nonsense();
		if (json_count(json_get(log, "parts")) > 0) {
			pause_ms = PAUSE_MIN_MS;
			continue;
		}
		if (!text_equal(json_get_string(log, "state"), "running"))
			return NULL;
		poll(NULL, 0, pause_ms);
		pause_ms = MIN(2 * pause_ms, PAUSE_MAX_MS);
	}
}

Json *follow_to_end(Json **failure)
{
	_cleanup_(post_clear) Post post = { 0 };
	_cleanup_json_ Json *params = new_params("command");

	position -= overlap.size;
	if (!has_exited && (*failure = show_log(&post)))
		return NULL;
	if (!has_exited && overlap.size > 0)
		tell(xstrdup("the log is shorter than what was shown, so the end of the output may be missing"));
	json_set_boolean(params, "capture", json_get_boolean(run, "capture"));
	Json *result = ask_patiently(&post, OPERATION_WAIT, params, failure);
	const uint32_t words[] = { (uint32_t)json_get_integer(result, "exit_code"),
				   (uint32_t)json_get_integer(result, "signal"), json_get_boolean(result, "timed_out"),
				   0, 1 };
	if (result && !has_exited)
		give(STREAM_EXIT, words, sizeof(words));
	return result;
}

static bool try_once(OperationId what, const Json *params, ErrorCode *code)
{
	_cleanup_(post_clear) Post post = { 0 };
	_cleanup_json_ Json *failure = NULL;

	json_free(ask(&post, what, params, &failure));
	if (failure)
		*code = code_of(&post, failure);
	return !failure;
}

static Json *new_kill(uint32_t signal)
{
	_cleanup_free_ char *number = xasprintf("%u", signal);
	Json *params = new_params("command");

	json_set_string(params, "signal", number);
	return params;
}

static int give_up(Error *error)
{
	return error_set(error, ERROR_UNAVAILABLE, "the server cannot be reached, so %s was not interrupted", id);
}

static int send_signal(uint32_t signal, Error *error)
{
	_cleanup_json_ Json *params = new_kill(signal);
	ErrorCode code;

	if (try_once(OPERATION_KILL, params, &code) || !may_pass(code))
		return 0;
	if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
		return give_up(error);
	tell(xasprintf("the server cannot be reached, so %s did not get the signal %u", id, signal));
	return 0;
}

/* A command must not go on as if it had all of its input. One on a terminal has someone to see to that. */
static void lose_input(Delivery *delivery)
{
	tell(xasprintf("some input may not have reached %s%s", id, has_terminal ? "" : ", so it is killed"));
	if (!has_terminal)
		*delivery = (Delivery){ new_kill(SIGKILL), .kills = true };
}

static bool server_answers(void)
{
	_cleanup_json_ Json *params = new_params("command");
	ErrorCode code;

	json_set_integer(params, "from_byte", INT32_MAX);
	return try_once(OPERATION_LOGS, params, &code);
}

void follow_deliver(Delivery *delivery)
{
	OperationId what = delivery->kills ? OPERATION_KILL : OPERATION_COMMAND_WRITE;
	ErrorCode code;
	bool done = try_once(what, delivery->params, &code);
	/* A server that is well says `unavailable` to the repeat of a call that was cut short. */
	bool is_last = !done && code == ERROR_UNAVAILABLE && server_answers();

	if (is_last)
		done = try_once(what, delivery->params, &code);
	is_last = is_last && code == ERROR_UNAVAILABLE;
	if (!done && !is_last && may_pass(code))
		return;
	json_free(TAKE_POINTER(delivery->params));
	/* These two say that the command has ended, or has closed its input. */
	if (!done && code != ERROR_NOT_FOUND && code != ERROR_USAGE && !delivery->kills)
		lose_input(delivery);
}

static int send_input(Reader input, bool ends, bool may_have_arrived, Delivery *delivery, Error *error)
{
	/* To `command.write` either of these is a key, even without a terminal. */
	bool is_key = input.size == 1 && (*input.data == CONTROL_C || *input.data == CONTROL_D);
	bool interrupts = has_terminal && memchr(input.data, CONTROL_C, input.size);

	if (delivery->kills)
		return 0;
	if (!ends && !interrupts && (may_have_arrived || (is_key && !has_terminal))) {
		lose_input(delivery);
		return 0;
	}
	json_free(delivery->params);
	delivery->params = new_input(input, ends);
	follow_deliver(delivery);
	if (!has_terminal || !delivery->params)
		return 0;
	/* Keys that waited would hold up the Ctrl-C behind them. */
	json_free(TAKE_POINTER(delivery->params));
	return interrupts ? give_up(error) : 0;
}

int follow_pass_on(const Buffer *packet, bool may_have_arrived, Delivery *delivery, Error *error)
{
	Reader payload = { .data = packet->data + 1, .size = packet->size - 1 };

	switch (packet->data[0]) {
	case STREAM_INPUT:
	case STREAM_INPUT_END:
		return send_input(payload, packet->data[0] == STREAM_INPUT_END, may_have_arrived, delivery, error);
	case STREAM_SIGNAL:
		return send_signal(reader_u32(&payload), error);
	case STREAM_OUTPUT_CLOSED:
		return send_signal(has_terminal ? SIGHUP : SIGPIPE, error);
	case STREAM_HUNG_UP:
		return send_signal(SIGHUP, error);
	default:
		return 0;
	}
}
