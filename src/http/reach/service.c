/* The server's side of a command's stream: it holds the client's end of the socket pair, and relays whole packets. */
#include "src/http/server/service.h"

#include <microhttpd.h>

#include "src/base/base64.h"
#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/base/stream.h"
#include "src/base/text.h"
#include "src/catalog/access.h"
#include "src/catalog/protocol.h"
#include "src/http/reach/protocol.h"
#include "src/http/server/api.h"

typedef struct Channel {
	ShortText id;
	Exchange *exchange;
	int stream; /* -1 once it has ended */
	sd_event_source *source;
	bool flowing; /* the client has heard that the command started, and so takes packets */
	bool answered;
} Channel;

static struct {
	Channel **items;
	size_t count;
	size_t capacity;
} channels;

static void channel_free(Channel *channel)
{
	ARRAY_FOREACH(item, &channels)
		if (*item == channel)
			*item = channels.items[--channels.count];
	sd_event_source_disable_unref(channel->source);
	close_fd(&channel->stream);
	free(channel);
}

static void watch(const Channel *channel, bool wanted)
{
	if (channel->source)
		sd_event_source_set_enabled(channel->source, wanted ? SD_EVENT_ON : SD_EVENT_OFF);
}

/* Takes over @value. With a @method, that is its params. */
static void say(Channel *channel, const char *method, const char *key, Json *value)
{
	_cleanup_json_ Json *message = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer line = { 0 };

	if (method)
		json_set_string(message, "method", method);
	json_set(message, key, value);
	json_write(&line, message);
	buffer_append_char(&line, '\n');
	watch(channel, exchange_write(channel->exchange, line.data, line.size) && channel->flowing);
}

static void end_if_over(Channel *channel)
{
	if (!channel->answered || channel->stream >= 0)
		return;
	exchange_end(channel->exchange, true);
	channel_free(channel);
}

/* One packet at a time, so that clients take turns. */
static int on_stream(_unused_ sd_event_source *source, int fd, _unused_ uint32_t events, void *context)
{
	static char packet[1 + STREAM_PAYLOAD_MAX];
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Channel *channel = context;
	ssize_t got = recv(fd, packet, sizeof(packet), MSG_DONTWAIT);

	/* A reset means only that init has left a packet unread. */
	if (got < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET))
		return 0;
	if (got > 0) {
		base64_encode(&text, packet, (size_t)got);
		say(channel, NULL, "packet", json_new_string(buffer_text(&text)));
	}
	if (got > 0 && packet[0] != STREAM_EXIT)
		return 0;
	sd_event_source_disable_unref(TAKE_POINTER(channel->source));
	close_fd(&channel->stream);
	say(channel, NULL, "closed", json_new_integer(1));
	end_if_over(channel);
	return 0;
}

static void on_notification(void *context, const char *method, const Json *params)
{
	Channel *channel = context;

	channel->flowing |= text_equal(method, NOTIFICATION_STARTED);
	say(channel, method, "params", json_copy(params));
}

static void on_answer(void *context, Json *result, Json *failure)
{
	Channel *channel = context;

	channel->answered = true;
	say(channel, NULL, result ? "result" : "error", json_copy(result ?: failure));
	if (!channel->flowing) {
		sd_event_source_disable_unref(TAKE_POINTER(channel->source));
		close_fd(&channel->stream);
	}
	end_if_over(channel);
}

static void on_drained(Exchange *exchange)
{
	const Channel *channel = exchange->context;

	watch(channel, channel->flowing);
}

static void on_gone(Exchange *exchange)
{
	Channel *channel = exchange->context;

	/* A relay may come back for its command, but not with this token. */
	if (exchange->is_revoked && channel->stream >= 0)
		send(channel->stream, &(char){ STREAM_HUNG_UP }, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	channel_free(channel);
}

static Json *read_call(Exchange *exchange, const Operation *operation, Error *error)
{
	if (!operation || !api_has(operation) || !operation->streams || operation->no_command) {
		error_set(error, ERROR_NOT_FOUND, "there is no operation '%.100s' with a command's stream",
			  exchange_parameter(exchange, "operation"));
		return NULL;
	}
	return api_read_body(exchange, operation, error);
}

static void serve_stream(Exchange *exchange)
{
	const Operation *operation = catalog_find(exchange_parameter(exchange, "operation"));
	Error error;
	_cleanup_json_ Json *params = read_call(exchange, operation, &error);
	int ends[2];

	buffer_clear(&exchange->body);
	if (!params || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
		if (params)
			error_errno(&error, "cannot make the command's stream");
		exchange_reply_error(exchange, 0, &error);
		return;
	}
	_cleanup_close_ int theirs = ends[1];
	Channel *channel = xmalloc(sizeof(Channel));
	*channel = (Channel){ .id = random_hex(CHANNEL_DIGITS), .exchange = exchange, .stream = ends[0] };
	*ARRAY_PUSH(&channels) = channel;
	if (sd_event_add_io(server_loop(), &channel->source, channel->stream, EPOLLIN, on_stream, channel) < 0) {
		channel_free(channel);
		exchange_refuse(exchange, 0, ERROR_UNAVAILABLE, "cannot watch the command's stream");
		return;
	}
	exchange->context = channel;
	exchange->gone = on_gone;
	exchange->drained = on_drained;
	exchange_set_header(exchange, "X-Accel-Buffering", "no");
	exchange_begin(exchange, MHD_HTTP_OK, "application/x-ndjson", EXCHANGE_SIZE_UNKNOWN);
	say(channel, NULL, "channel", json_new_string(channel->id.text));
	exchange_ask(exchange, &(Question){ operation->id, params, &theirs, on_answer, on_notification, channel });
}

static const Channel *find_channel(const Exchange *exchange)
{
	ARRAY_FOREACH(channel, &channels)
		if (text_equal(access_token((*channel)->exchange->access), access_token(exchange->access)) &&
		    text_equal((*channel)->id.text, exchange_parameter(exchange, "channel")))
			return *channel;
	return NULL;
}

static void serve_packet(Exchange *exchange)
{
	const Channel *channel = find_channel(exchange);
	const Buffer *packet = &exchange->body;

	if (packet->size == 0)
		exchange_refuse(exchange, 0, ERROR_USAGE, "a packet has at least its type, in one byte");
	else if (channel && channel->stream >= 0 &&
		 send(channel->stream, packet->data, packet->size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0)
		exchange_reply(exchange, MHD_HTTP_NO_CONTENT, NULL, NULL, 0);
	else if (channel && channel->stream >= 0 && errno == EAGAIN)
		exchange_refuse(exchange, 0, ERROR_BUSY, "the session has yet to take earlier packets");
	else
		exchange_refuse(exchange, 0, ERROR_NOT_FOUND,
				"this token has no such channel, or its command has ended");
}

static void close_service(void)
{
	free(TAKE_POINTER(channels.items));
	channels.capacity = 0;
}

/* clang-format off */

const Service reach_service = {
	.name = "commands' streams",
	.endpoints = (const Endpoint[]){
		{ .method = "POST", .path = STREAMS_PATH "{operation}", .serve = serve_stream, .body_max = API_BODY_MAX,
		  .id = "streams.post", .consumes = "application/json", .produces = "application/x-ndjson",
		  .summary = "Call run, attach, agent or mission.shell, with the command's live input and output",
		  .help = "The body has that operation's arguments. Each line of the answer is an object: first `channel`, "
			  "and then `method` with `params`, `packet` in base64, `closed`, and `result` or `error`." },
		{ .method = "POST", .path = CHANNELS_PATH "{channel}", .serve = serve_packet, .body_max = 1 + STREAM_PAYLOAD_MAX,
		  .id = "channels.post", .consumes = "application/octet-stream", .no_content = true,
		  .summary = "Send one packet to the command of a stream",
		  .help = "It needs the stream's token. After 409 send it again; 404 means that the command has ended." },
		{ 0 },
	},
	.close = close_service,
};
