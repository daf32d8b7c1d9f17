/*
 * ephrun-reach: to `ephrun` it is a supervisor's connection, on its standard input, that takes one call. It makes that
 * call of the server that EPHRUN_URL names. So TLS and a stranger's HTTP stay out of the client.
 *
 * The first thread listens to the client, the second makes the call, and a third sends a command's packets.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include "netns/confine_caller.h"
#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/base/stream.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"
#include "src/http/reach/answer.h"
#include "src/http/reach/follow.h"
#include "src/http/reach/protocol.h"
#include "src/http/reach/server.h"
#include "src/http/reach/translate.h"

#define CLIENT STDIN_FILENO
#define READ_SIZE (64 * KIB)
#define BUSY_PAUSE_MS 100

typedef enum Phase {
	PHASE_LIVE,
	PHASE_FOLLOWING, /* the stream is lost, and follow.h stands in for it */
	PHASE_OVER,
} Phase;

static Json *request;
static const Operation *operation;
static int stream = -1;
static bool may_follow;
static atomic_bool is_cut; /* a packet has found the connection dead */
static atomic_bool is_closed; /* the command has ended */

/* These belong to the thread that makes the call. */
static Json *arguments; /* as the server gets them */
static bool has_started; /* and may be followed */
static bool has_failed;

/* For these, and for writing to the client. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t phase_changed = PTHREAD_COND_INITIALIZER;
static _Atomic Phase phase;
static int inputs_unconfirmed;
static atomic_bool answered;
static char *channel_path;
static pthread_t sender;

/* Takes over @value. Nothing follows an answer. */
static void tell_client(const char *method, const char *key, Json *value)
{
	_cleanup_json_ Json *message = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer line = { 0 };

	json_set_string(message, "jsonrpc", "2.0");
	json_set(message, key, value);
	if (method)
		json_set_string(message, "method", method);
	json_set_integer(method ? value : message, method ? "request" : "id", json_get_integer(request, "id"));
	json_write(&line, message);
	buffer_append_char(&line, '\n');
	pthread_mutex_lock(&lock);
	if (!answered)
		socket_send_all(CLIENT, line.data, line.size, NULL);
	answered |= !method;
	pthread_mutex_unlock(&lock);
}

/* Takes over @failure. */
static void fail_with(Json *failure)
{
	Json *error = json_new(JSON_OBJECT);

	json_set_integer(error, "code", RPC_OPERATION_FAILED);
	json_set_string(error, "message", json_get_string(failure, "message"));
	json_set(error, "data", failure);
	tell_client(NULL, "error", error);
}

static _Noreturn void exit_with(Json *failure)
{
	fail_with(failure);
	_exit(EXIT_FAILURE);
}

static void set_phase(Phase next)
{
	pthread_mutex_lock(&lock);
	phase = next;
	pthread_cond_broadcast(&phase_changed);
	pthread_mutex_unlock(&lock);
}

static Phase await_stream_end(void)
{
	pthread_mutex_lock(&lock);
	while (phase == PHASE_LIVE)
		pthread_cond_wait(&phase_changed, &lock);
	pthread_mutex_unlock(&lock);
	return phase;
}

/* Init's word that it has taken input no longer comes, once the stream is lost. */
static void count_input(int delivered)
{
	pthread_mutex_lock(&lock);
	inputs_unconfirmed += delivered;
	bool confirms = phase == PHASE_FOLLOWING && inputs_unconfirmed > 0;
	inputs_unconfirmed -= confirms;
	pthread_mutex_unlock(&lock);
	if (confirms)
		socket_send(stream, &(char){ STREAM_INPUT_TAKEN }, 1, NULL);
}

static int post_packet(Post *post, Error *error)
{
	int result;

	while ((result = server_post(post, error)) == 0 &&
	       (post->status == STATUS_BUSY || post->status == STATUS_TOO_MANY))
		poll(NULL, 0, BUSY_PAUSE_MS);
	return result;
}

/* False if it has to go by another way. */
static bool send_by_channel(Post *post, bool *may_have_arrived)
{
	Error error;
	int result = post_packet(post, &error);

	if (result == 0 && (post->status / 100 == 2 || (post->status == 404 && !may_follow)))
		return true;
	*may_have_arrived = result < 0 ? post->was_sent : post->status != 404;
	if (may_follow && (result < 0 || post->status == 404 || post->status / 100 == 5)) {
		/* After 404 the stream ends by itself, and may have more to say. */
		if (result < 0 || post->status != 404)
			is_cut = true;
		return false;
	}
	/* The command must not go on as if it had all of its input. */
	Json *failure = result < 0 ? json_from_error(&error) : NULL;
	if (!failure)
		json_free(server_read_answer(post, &failure));
	exit_with(failure ?: server_describe_nonsense());
}

static void send_packet(Post *post, Delivery *delivery)
{
	bool may_have_arrived = false;
	Error error;

	if ((phase != PHASE_LIVE || !send_by_channel(post, &may_have_arrived)) &&
	    await_stream_end() == PHASE_FOLLOWING && follow_pass_on(post->body, may_have_arrived, delivery, &error) < 0)
		exit_with(json_from_error(&error));
	if (post->body->data[0] == STREAM_INPUT && !delivery->params && !delivery->kills)
		count_input(1);
}

/* Signals must not wait behind input. */
static void deliver_until_client_speaks(Delivery *delivery)
{
	while (delivery->params && poll(&(struct pollfd){ .fd = stream, .events = POLLIN }, 1, BUSY_PAUSE_MS) == 0) {
		follow_deliver(delivery);
		if (!delivery->params && !delivery->kills)
			count_input(1);
	}
}

static void *send_packets(_unused_ void *nothing)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };
	_cleanup_(post_clear)
		Post post = { .path = channel_path, .body = &packet, .is_packet = true, .is_brief = true };
	Delivery delivery = { 0 };
	Error ignored;

	/* Should this not arrive, a lost connection ends the command, and its status says so. */
	buffer_append_char(&packet, STREAM_RELAYED);
	if (may_follow)
		post_packet(&post, &ignored);
	for (;;) {
		buffer_truncate(&packet, 0);
		deliver_until_client_speaks(&delivery);
		ssize_t got = recv(stream, buffer_reserve(&packet, 1 + STREAM_PAYLOAD_MAX), 1 + STREAM_PAYLOAD_MAX, 0);

		if (got < 0 && (errno == EINTR || errno == ECONNRESET))
			continue;
		if (got <= 0)
			break;
		buffer_commit(&packet, (size_t)got);
		send_packet(&post, &delivery);
	}
	buffer_append_char(&packet, STREAM_HUNG_UP);
	if (may_follow && !is_closed)
		send_packet(&post, &delivery);
	json_free(delivery.params);
	return NULL;
}

static bool open_channel(const char *id)
{
	pthread_mutex_lock(&lock);
	bool is_good = !channel_path;
	if (is_good) {
		channel_path = xasprintf(CHANNELS_PATH "%s", id);
		if (pthread_create(&sender, NULL, send_packets, NULL) != 0)
			out_of_memory();
	}
	pthread_mutex_unlock(&lock);
	return is_good;
}

static void take_packet(const Buffer *packet)
{
	follow_note(packet);
	if (packet->data[0] == STREAM_EXIT)
		is_closed = true;
	if (packet->data[0] == STREAM_INPUT_TAKEN)
		count_input(-1);
	/* If the client has gone, the first thread finds out. */
	socket_send(stream, packet->data, packet->size, NULL);
}

static bool take_line(const char *text, size_t size)
{
	_cleanup_(stream_line_clear) StreamLine line = { 0 };

	if (!stream_line_read(operation, text, size, &line) ||
	    (line.kind == LINE_CHANNEL && !open_channel(line.bytes.data))) {
		fail_with(server_describe_nonsense());
		has_failed = true;
		return false;
	}
	if (may_follow && !has_started && line.kind == LINE_NOTIFICATION &&
	    text_equal(buffer_text(&line.bytes), NOTIFICATION_STARTED)) {
		follow_prepare(stream, arguments, line.body);
		has_started = true;
	}
	/* The server has lost its supervisor. */
	if (has_started && line.kind == LINE_FAILURE &&
	    error_code_from_name(json_get_string(line.body, "code")) == ERROR_UNAVAILABLE)
		return false;
	has_failed |= line.kind == LINE_FAILURE;
	if (line.kind == LINE_PACKET)
		take_packet(&line.bytes);
	else if (line.kind == LINE_CLOSED && !has_started)
		shutdown(stream, SHUT_WR);
	else if (line.kind == LINE_NOTIFICATION)
		tell_client(buffer_text(&line.bytes), "params", TAKE_POINTER(line.body));
	else if (line.kind == LINE_RESULT)
		tell_client(NULL, "result", TAKE_POINTER(line.body));
	else if (line.kind == LINE_FAILURE)
		fail_with(TAKE_POINTER(line.body));
	return true;
}

static Json *call_server(Json *params, Json **failure)
{
	_cleanup_free_ char *path = xasprintf("%s%s", stream >= 0 ? STREAMS_PATH : "/api/v1/", operation->name);
	_cleanup_(buffer_clear) Buffer body = { 0 };
	_cleanup_(post_clear) Post post = {
		.path = path, .body = &body, .take_line = stream >= 0 ? take_line : NULL, .stop = &is_cut
	};
	Error error;

	if ((*failure = translate_call(operation, params)))
		return NULL;
	json_write(&body, params);
	int posted = server_post(&post, &error);
	if (has_started && !has_failed && !(answered && (is_closed || posted == 0))) {
		set_phase(PHASE_FOLLOWING);
		count_input(0);
		return follow_to_end(failure);
	}
	if (posted == 0) {
		Json *result = server_read_answer(&post, failure);

		if (!result || (stream < 0 && answer_fits(operation->result, result)))
			return result;
		/* Or it is a stream's, whose answer was one of its lines and has been passed on. */
		json_free(result);
		*failure = server_describe_nonsense();
		return NULL;
	}
	if (post.was_sent && operation->mutates) {
		error_context(&error, "the outcome of %s is unknown", operation->name);
		error_hint(&error, "once the server is back, see what was done before you try again");
	}
	*failure = json_from_error(&error);
	return NULL;
}

static void *call(_unused_ void *nothing)
{
	Json *failure = NULL;

	arguments = json_new(JSON_OBJECT);
	json_set_all(arguments, json_get(request, "params"));
	may_follow = stream >= 0 && operation->id == OPERATION_RUN && follow_is_wanted(arguments);
	Json *result = call_server(arguments, &failure);
	set_phase(PHASE_OVER);
	if (result)
		tell_client(NULL, "result", result);
	else
		fail_with(failure);
	if (stream >= 0)
		shutdown(stream, SHUT_WR);
	return NULL;
}

/* Leaves what follows it in @input. */
static int read_request(Buffer *input, Error *error)
{
	FdList fds = { 0 };
	const char *end;

	while (!(end = strchr(buffer_text(input), '\n'))) {
		ssize_t got = socket_receive(CLIENT, buffer_reserve(input, READ_SIZE), READ_SIZE, &fds);

		if (got <= 0 || input->size > PROTOCOL_REQUEST_MAX)
			return error_set(error, ERROR_USAGE, "no request came");
		buffer_commit(input, (size_t)got);
	}
	stream = fds.count > 0 ? fds.items[0] : -1;
	if (!(request = json_parse(input->data, (size_t)(end - input->data), error)))
		return -1;
	buffer_consume(input, (size_t)(end - input->data) + 1);
	if (!(operation = catalog_find(json_get_string(request, "method"))))
		return error_set(error, ERROR_USAGE, "ephrun and ephrun-reach are of different versions");
	return catalog_check(operation, json_get(request, "params"), error);
}

/* All that a client sends after its call is `cancel`, and to the server that is our hanging up. */
static void listen_to_client(const Buffer *input)
{
	Error error;

	if (input->size > 0 || TEMP_FAILURE_RETRY(recv(CLIENT, &(char){ 0 }, 1, 0)) > 0) {
		error_set(&error, ERROR_CANCELLED, "the wait for %s was cancelled; what it had started goes on",
			  operation->name);
		fail_with(json_from_error(&error));
		return;
	}
	/* Its last packet may say that the command is to go on without it. */
	pthread_mutex_lock(&lock);
	bool is_sending = channel_path != NULL;
	pthread_mutex_unlock(&lock);
	if (is_sending)
		pthread_join(sender, NULL);
}

int main(int argc, _unused_ char **argv)
{
	Buffer input = { 0 };
	pthread_t caller;
	Error error;

	if (argc != 1 || isatty(CLIENT)) {
		fprintf(stderr, "ephrun-reach is started by ephrun, when EPHRUN_URL is set\n");
		return 2;
	}
	/* So that a client which lives long has no child to look after. */
	pid_t child = fork();
	if (child != 0)
		_exit(child < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
	signal(SIGPIPE, SIG_IGN);
	if (read_request(&input, &error) < 0 || server_choose(&error) < 0 || follow_choose(&error) < 0 ||
	    confine_caller(NULL, &error) < 0)
		fail_with(json_from_error(&error));
	else if (pthread_create(&caller, NULL, call, NULL) == 0)
		listen_to_client(&input);
	/* Once it is confined, a sanitizer could not look for leaks. */
	_exit(EXIT_SUCCESS);
}
