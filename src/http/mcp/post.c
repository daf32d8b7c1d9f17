#include "src/http/mcp/post.h"

#include <microhttpd.h>

#include "mcp/server.h"
#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/catalog/access.h"
#include "src/catalog/protocol.h"
#include "src/http/server/service.h"

#define EVENT_STREAM "text/event-stream"
/* Clients and proxies give up on a connection that stays silent. */
#define KEEP_ALIVE_MS (15 * SECOND_MS)
#define TIMER_ACCURACY_US 10000
#define SESSION_ID_DIGITS 31

typedef struct Post {
	Exchange *exchange; /* NULL once it is answered, or its client has gone */
	Envelope envelope;
	const Json *message; /* only while it is being received */
	char *token;
	char *session;
	char *id; /* as JSON */
	char *sets;
	Json *implied;
	McpServer *server;
	bool streaming;
	int64_t written_ms;
	struct pollfd watched;
	sd_event_source *watch;
	sd_event_source *timer;
} Post;

static Post *posts[POSTS_MAX];
int64_t post_count;

static void post_free(Post *post)
{
	for (int64_t i = 0; i < post_count; i++)
		if (posts[i] == post)
			posts[i] = posts[--post_count];
	sd_event_source_disable_unref(post->watch);
	sd_event_source_disable_unref(post->timer);
	mcp_server_freep(&post->server);
	json_free(post->implied);
	free(post->sets);
	free(post->id);
	free(post->session);
	free(post->token);
	free(post);
}

static char *spell_id(const Json *id)
{
	Buffer text = { 0 };

	if (id)
		json_write(&text, id);
	return buffer_take(&text);
}

static void write_stream(Post *post, const char *text)
{
	if (!post->streaming)
		exchange_begin(post->exchange, MHD_HTTP_OK, EVENT_STREAM, EXCHANGE_SIZE_UNKNOWN);
	post->streaming = true;
	post->written_ms = monotonic_ms();
	exchange_write(post->exchange, text, strlen(text));
}

static void write_event(Post *post, const Json *message)
{
	_cleanup_(buffer_clear) Buffer event = { 0 };

	buffer_append_text(&event, "event: message\ndata: ");
	json_write(&event, message);
	buffer_append_text(&event, "\n\n");
	write_stream(post, event.data);
}

/* Progress is dropped for a client that takes no stream, or does not read it. */
static bool may_chat(const Post *post)
{
	return post->exchange && post->envelope.takes_events &&
	       (!post->streaming || exchange_backlog(post->exchange) < EXCHANGE_OUTPUT_HIGH);
}

static void answer(Post *post, const Json *message)
{
	unsigned status = envelope_status(&post->envelope, post->message, message);
	bool opens_session = text_equal(json_get_string(post->message, "method"), "initialize") &&
			     json_get(message, "result") && !post->envelope.stateless;

	if (opens_session)
		exchange_set_header(post->exchange, SESSION_HEADER, "%s", random_hex(SESSION_ID_DIGITS).text);
	if (!post->streaming && (post->envelope.takes_json || status != MHD_HTTP_OK)) {
		exchange_reply_json(TAKE_POINTER(post->exchange), status, message);
		return;
	}
	write_event(post, message);
	exchange_end(TAKE_POINTER(post->exchange), true);
}

static void on_message(void *context, const Json *message)
{
	Post *post = context;

	if (!json_get(message, "method") && post->exchange)
		answer(post, message);
	else if (may_chat(post))
		write_event(post, message);
}

/* For a message that gets no answer, or no longer does. */
static void end_unanswered(Post *post)
{
	if (post->exchange && post->streaming)
		exchange_end(TAKE_POINTER(post->exchange), true);
	else if (post->exchange)
		exchange_reply(TAKE_POINTER(post->exchange), MHD_HTTP_ACCEPTED, NULL, NULL, 0);
}

static void proceed(Post *post);

static void step(Post *post, short events)
{
	/* The step may close the descriptor. */
	sd_event_source_disable_unref(TAKE_POINTER(post->watch));
	post->watched.revents = events;
	mcp_server_step(post->server, &post->watched);
	if (may_chat(post) && monotonic_ms() - post->written_ms >= KEEP_ALIVE_MS)
		write_stream(post, ":\n\n");
	proceed(post);
}

/* poll() and epoll give their events the same numbers. */
static int on_ready(_unused_ sd_event_source *source, _unused_ int fd, uint32_t events, void *context)
{
	step(context, (short)events);
	return 0;
}

static int on_time(_unused_ sd_event_source *source, _unused_ uint64_t now_us, void *context)
{
	step(context, 0);
	return 0;
}

static int wait_for_call(Post *post, int timeout_ms)
{
	int64_t wait_ms = timeout_ms < 0 ? KEEP_ALIVE_MS : MIN(timeout_ms, KEEP_ALIVE_MS);

	sd_event_source_disable_unref(TAKE_POINTER(post->timer));
	if (post->watched.fd >= 0 && sd_event_add_io(server_loop(), &post->watch, post->watched.fd,
						     (uint32_t)post->watched.events, on_ready, post) < 0)
		return -1;
	return sd_event_add_time(server_loop(), &post->timer, CLOCK_MONOTONIC,
				 (uint64_t)(monotonic_us() + wait_ms * 1000), TIMER_ACCURACY_US, on_time, post);
}

/* Waits for the call if there is one, and else frees the post. Its server has had one message, so one at most. */
static void proceed(Post *post)
{
	int timeout_ms;

	if (!mcp_server_owes_answers(post->server))
		end_unanswered(post);
	if (mcp_server_watch(post->server, &post->watched, &timeout_ms) > 0 && wait_for_call(post, timeout_ms) >= 0)
		return;
	if (post->exchange && post->streaming)
		exchange_end(post->exchange, false);
	else if (post->exchange)
		exchange_refuse(post->exchange, 0, ERROR_UNAVAILABLE, "the server cannot wait for one more call");
	post_free(post);
}

/* It stays until the supervisor has let go, since a tool may have to clean up. */
static void cancel(Post *post)
{
	_cleanup_free_ char *notice = xasprintf(
		"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":%s}}", post->id);

	sd_event_source_disable_unref(TAKE_POINTER(post->watch));
	mcp_server_receive(post->server, notice, strlen(notice));
	proceed(post);
}

/* Where there is a handshake, a lost connection is no cancellation: the call goes on, and can still be cancelled. */
static void on_gone(Exchange *exchange)
{
	Post *post = exchange->context;

	post->exchange = NULL;
	if (post->envelope.stateless)
		cancel(post);
}

static bool is_in_session(const Post *post, const char *token, const char *session)
{
	return session && text_equal(post->session, session) && text_equal(post->token, token) &&
	       mcp_server_owes_answers(post->server);
}

void posts_cancel(const char *token, const char *session, const Json *id)
{
	_cleanup_free_ char *wanted = spell_id(id);

	/* Backwards, since one that ends is replaced by the last. */
	for (int64_t i = post_count; i-- > 0;)
		if (is_in_session(posts[i], token, session) && (!id || text_equal(posts[i]->id, wanted)))
			cancel(posts[i]);
}

void posts_clear(void)
{
	while (post_count > 0)
		post_free(posts[0]);
}

/* False if the exchange has been refused. */
static bool admit_call(const Post *post)
{
	int alike = 0;

	for (int64_t i = 0; i < post_count; i++) {
		if (is_in_session(posts[i], post->token, post->session) && text_equal(posts[i]->id, post->id))
			return envelope_refuse(post->exchange, MHD_HTTP_BAD_REQUEST, post->message, RPC_INVALID_REQUEST,
					       "a call with this id is still in flight");
		alike += text_equal(posts[i]->token, post->token);
	}
	return (alike < POSTS_PER_TOKEN_MAX && post_count < POSTS_MAX) ||
	       envelope_refuse(post->exchange, MHD_HTTP_TOO_MANY_REQUESTS, post->message, RPC_OPERATION_FAILED,
			       "at most %d calls are in flight, and %d for one token; call again when one is answered",
			       POSTS_MAX, POSTS_PER_TOKEN_MAX);
}

static bool make_server(Post *post)
{
	const McpOptions options = { .instance = server_instance(), .groups = post->sets, .implied = post->implied };
	Error error;

	post->server = mcp_server_new(&options, on_message, post, &error);
	return post->server || envelope_refuse(post->exchange, MHD_HTTP_BAD_REQUEST, post->message, RPC_INVALID_REQUEST,
					       "%s; %s", error.message, error.hint);
}

void post_start(Exchange *exchange, const Envelope *envelope, const Json *message, const char *sets,
		const char *sandbox)
{
	const char *method = json_get_string(message, "method");
	bool is_call = text_equal(method, "tools/call") || text_equal(method, "resources/read");
	Post *post = xmalloc(sizeof(Post));

	*post = (Post){
		.exchange = exchange,
		.envelope = *envelope,
		.message = message,
		.token = xstrdup_or_null(access_token(exchange->access)),
		.session = xstrdup_or_null(envelope->session),
		.id = spell_id(json_get(message, "id")),
		.sets = xstrdup(sets),
		.implied = json_new(JSON_OBJECT),
		.written_ms = monotonic_ms(),
	};
	json_set(post->implied, ACCESS_ARGUMENT, json_copy(exchange->access));
	if (sandbox)
		json_set_string(post->implied, "sandbox_id", sandbox);
	if ((is_call && !admit_call(post)) || !make_server(post)) {
		post_free(post);
		return;
	}
	if (is_call)
		posts[post_count++] = post;
	exchange->context = post;
	exchange->gone = on_gone;
	mcp_server_receive(post->server, buffer_text(&exchange->body), exchange->body.size);
	post->message = NULL;
	/* A client that asks for progress learns at once that its call has begun. */
	if (mcp_server_owes_answers(post->server) && may_chat(post) &&
	    json_get(json_get(json_get(message, "params"), "_meta"), "progressToken"))
		write_stream(post, ":\n\n");
	proceed(post);
}
