#include "src/mission/broker/server/exchange.h"

#include <fnmatch.h>
#include <microhttpd.h>
#include <poll.h>
#include <sodium.h>

#include "src/base/base64.h"
#include "src/base/text.h"
#include "src/mission/broker/server/loop.h"
#include "src/mission/broker/url.h"

#define HEAD_MAX (64 * KIB)
#define OUTPUT_MAX (64 * KIB)
#define BLOCK_SIZE (16 * KIB)
#define IDLE_SECONDS 300U

static size_t body_bytes;

const char *exchange_header(const Exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

bool header_matches(const char *header, const char *const *patterns)
{
	_cleanup_free_ char *name = xstrndup(header, strcspn(header, ":"));

	if (!is_printable(header) || strpbrk(name, " ;"))
		return false;
	while (*patterns && fnmatch(*patterns, name, FNM_CASEFOLD) != 0)
		patterns++;
	return *patterns;
}

static enum MHD_Result add_header(void *headers, _unused_ enum MHD_ValueKind kind, const char *name, const char *value)
{
	if (value && *value)
		strlist_take(headers, xasprintf("%s: %s", name, value));
	return MHD_YES;
}

void exchange_copy_headers(const Exchange *exchange, const char *const *patterns, StringList *headers)
{
	_cleanup_(strlist_clear) StringList all = { 0 };

	MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, add_header, &all);
	ARRAY_FOREACH(header, &all)
		if (header_matches(*header, patterns))
			strlist_add(headers, *header);
}

static void resume(Exchange *exchange)
{
	if (!TAKE(exchange->suspended, false))
		return;
	MHD_resume_connection(exchange->connection);
	exchange->client->stirred = true;
	loop_stir();
}

static void suspend(Exchange *exchange)
{
	if (!TAKE(exchange->suspended, true))
		MHD_suspend_connection(exchange->connection);
}

void exchange_want_body(Exchange *exchange)
{
	resume(exchange);
}

void exchange_end(Exchange *exchange, bool whole)
{
	exchange->ended = true;
	exchange->broken = !whole;
	exchange->gone = NULL;
	exchange->drained = NULL;
	exchange->take = NULL;
	loop_unwatch(TAKE_FD(exchange->socket));
	resume(exchange);
}

static void abandon(Exchange *exchange)
{
	if (exchange->gone)
		exchange->gone(exchange->context, exchange);
	exchange_end(exchange, false);
}

/* The daemon does not watch a connection that is suspended, and a model goes on charging until we hang up too. */
static void hear_hangup(void *context, int fd, _unused_ uint32_t events)
{
	if (is_ready(fd, POLLRDHUP))
		abandon(context);
}

static void set_response(Exchange *exchange, unsigned status, const StringList *headers, struct MHD_Response *response)
{
	if (!response)
		out_of_memory();
	for (size_t i = 0; headers && i < headers->count; i++) {
		_cleanup_free_ char *name = xstrdup(headers->items[i]);
		char *value = name;

		strsep(&value, ":");
		if (value)
			MHD_add_response_header(response, name, value + strspn(value, " "));
	}
	exchange->status = status;
	exchange->response = response;
	resume(exchange);
}

void exchange_reply(Exchange *exchange, unsigned status, const StringList *headers, const char *body, size_t size)
{
	set_response(exchange, status, headers,
		     MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY));
	exchange_end(exchange, true);
}

void endpoint_word_error(const Endpoint *endpoint, unsigned status, const char *message, Buffer *body)
{
	_cleanup_json_ Json *json = json_new(JSON_OBJECT);
	_cleanup_free_ char *ours = xasprintf("ephrun: %s", message);

	if (endpoint && endpoint->word_error)
		endpoint->word_error(endpoint, status, ours, json);
	else
		json_set_string(json, "message", ours);
	json_write(body, json);
	buffer_append_char(body, '\n');
}

void exchange_refuse(Exchange *exchange, unsigned status, const char *format, ...)
{
	_cleanup_(strlist_clear) StringList headers = { 0 };
	_cleanup_(buffer_clear) Buffer body = { 0 };
	char message[2 * KIB];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	endpoint_word_error(exchange->endpoint, status, message, &body);
	strlist_add(&headers, "Content-Type: application/json");
	if (status == MHD_HTTP_UNAUTHORIZED)
		strlist_add(&headers, "WWW-Authenticate: Basic realm=\"ephrun\"");
	exchange_reply(exchange, status, &headers, body.data, body.size);
}

static ssize_t read_output(void *context, _unused_ uint64_t position, char *data, size_t room)
{
	Exchange *exchange = context;

	if (exchange->output.size == 0 && exchange->drained)
		exchange->drained(exchange->context);
	size_t size = MIN(exchange->output.size, room);
	if (size == 0 && exchange->ended)
		return exchange->broken ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
	if (size == 0) {
		suspend(exchange);
		return 0;
	}
	memcpy(data, exchange->output.data, size);
	buffer_consume(&exchange->output, size);
	return (ssize_t)size;
}

void exchange_begin(Exchange *exchange, unsigned status, const StringList *headers)
{
	set_response(exchange, status, headers,
		     MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_SIZE, read_output, exchange, NULL));
}

bool exchange_write(Exchange *exchange, const char *data, size_t size)
{
	buffer_append(&exchange->output, data, size);
	resume(exchange);
	return exchange->output.size < OUTPUT_MAX;
}

static bool is_token(const Exchange *exchange, const char *text)
{
	const char *token = json_get_string(exchange->client->order, "token");

	return text && strlen(text) == strlen(token) && sodium_memcmp(text, token, strlen(token)) == 0;
}

static bool shows_token(const Exchange *exchange)
{
	static const char *const plain[] = { "x-api-key", "x-goog-api-key", "private-token" };
	_cleanup_(buffer_clear) Buffer login = { 0 };
	const char *authorization = exchange_header(exchange, "authorization") ?: "";
	const char *credentials = authorization + strcspn(authorization, " ");

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		if (is_token(exchange, exchange_header(exchange, plain[i])))
			return true;
	credentials += strspn(credentials, " ");
	if (strncasecmp(authorization, "Basic ", strlen("Basic ")) != 0)
		return is_token(exchange, credentials);
	const char *colon =
		base64_decode(&login, credentials, strlen(credentials)) ? strchr(buffer_text(&login), ':') : NULL;
	return colon && is_token(exchange, colon + 1);
}

static const Endpoint *find_endpoint(const Exchange *exchange)
{
	static const Endpoint *const tables[] = { model_endpoints, forge_endpoints };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const Endpoint *endpoint = tables[i]; endpoint->pattern; endpoint++)
			if ((!endpoint->method || text_equal(endpoint->method, exchange->method)) &&
			    fnmatch(endpoint->pattern, exchange->path, 0) == 0)
				return endpoint;
	return NULL;
}

static void release_body(Exchange *exchange)
{
	exchange->client->body_bytes -= exchange->counted;
	body_bytes -= TAKE(exchange->counted, 0);
	buffer_clear(&exchange->body);
}

/* A client that is still sending would miss an answer that came now. */
static void refuse_later(Exchange *exchange, unsigned status, const char *why)
{
	exchange->status = status;
	exchange->refusal = why;
	release_body(exchange);
}

static void take_head(Exchange *exchange, const char *method)
{
	bool sound = is_printable(exchange->path) && !strpbrk(exchange->path, " #");
	char *query = exchange->path;

	strsep(&query, "?");
	exchange->query = query ?: "";
	exchange->method = method;
	exchange->endpoint = sound ? find_endpoint(exchange) : NULL;
	if (!exchange->endpoint)
		refuse_later(exchange, MHD_HTTP_NOT_FOUND, "the gateway does not serve this");
	else if (!shows_token(exchange))
		refuse_later(exchange, MHD_HTTP_UNAUTHORIZED, "this request lacks the key that the session was given");
}

static void take_body(Exchange *exchange, const char *data, size_t size)
{
	Client *client = exchange->client;

	if (exchange->refusal)
		return;
	if (exchange->body.size + size > exchange->endpoint->body_max) {
		refuse_later(exchange, 413, "the request is too large for the gateway");
	} else if (client->body_bytes + size > CLIENT_BODIES_MAX || body_bytes + size > BROKER_BODIES_MAX) {
		refuse_later(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "too many large requests are underway; try again");
	} else {
		buffer_append(&exchange->body, data, size);
		exchange->counted += size;
		client->body_bytes += size;
		body_bytes += size;
	}
}

static void serve(Exchange *exchange)
{
	if (exchange->refusal) {
		exchange_refuse(exchange, exchange->status, "%s", exchange->refusal);
		return;
	}
	exchange->socket = MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	loop_watch(exchange->socket, EPOLLRDHUP, hear_hangup, exchange);
	exchange->endpoint->serve(exchange);
}

/* It is called for the head, for each part of the body, at the end, and again whenever it has been resumed. */
static enum MHD_Result handle(_unused_ void *client, struct MHD_Connection *connection, _unused_ const char *path,
			      const char *method, _unused_ const char *version, const char *data, size_t *size,
			      void **context)
{
	Exchange *exchange = *context;

	if (!exchange || exchange->client->init < 0)
		return MHD_NO;
	if (!exchange->method) {
		take_head(exchange, method);
		exchange->served = !exchange->refusal && exchange->endpoint->streams;
		if (exchange->served)
			serve(exchange);
		return MHD_YES;
	}
	if (*size > 0 && exchange->served) {
		if (!exchange->take || exchange->take(exchange->context, exchange, data, *size))
			*size = 0;
		else
			suspend(exchange);
		return MHD_YES;
	}
	if (*size > 0) {
		take_body(exchange, data, TAKE(*size, 0));
		return MHD_YES;
	}
	if (!TAKE(exchange->served, true))
		serve(exchange);
	if (exchange->take)
		TAKE_POINTER(exchange->take)(exchange->context, exchange, NULL, 0);
	if (exchange->response) {
		enum MHD_Result result = MHD_queue_response(connection, exchange->status, exchange->response);

		MHD_destroy_response(TAKE_POINTER(exchange->response));
		return result;
	}
	if (exchange->ended)
		return MHD_NO;
	suspend(exchange);
	return MHD_YES;
}

/* Only this callback sees the target before it is decoded. */
static void *exchange_new(void *context, const char *target, struct MHD_Connection *connection)
{
	Client *client = context;
	Exchange *exchange = xmalloc(sizeof(Exchange));

	*exchange =
		(Exchange){ .client = client, .connection = connection, .path = xstrdup(target ?: ""), .socket = -1 };
	*ARRAY_PUSH(&client->exchanges) = exchange;
	return exchange;
}

static void exchange_free(Exchange *exchange)
{
	Client *client = exchange->client;

	exchange->suspended = false;
	abandon(exchange);
	release_body(exchange);
	ARRAY_FOREACH(item, &client->exchanges)
		if (*item == exchange)
			*item = client->exchanges.items[--client->exchanges.count];
	if (exchange->served)
		client->last_request_ms = monotonic_ms();
	if (exchange->response)
		MHD_destroy_response(exchange->response);
	buffer_clear(&exchange->output);
	free(exchange->path);
	free(exchange);
}

static void complete(_unused_ void *client, _unused_ struct MHD_Connection *connection, void **context,
		     _unused_ enum MHD_RequestTerminationCode code)
{
	if (*context)
		exchange_free(TAKE_POINTER(*context));
}

/* Each session has a daemon of its own, so that one which is at its limits keeps only itself waiting. */
struct MHD_Daemon *exchanges_open(Client *client, int listener)
{
	/* clang-format off */
	return MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle, client,
				MHD_OPTION_LISTEN_SOCKET, listener,
				MHD_OPTION_CONNECTION_LIMIT, (unsigned)CLIENT_CONNECTIONS_MAX,
				MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_MAX,
				MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
				MHD_OPTION_URI_LOG_CALLBACK, exchange_new, client,
				MHD_OPTION_NOTIFY_COMPLETED, complete, client,
				MHD_OPTION_END);
	/* clang-format on */
}

void exchanges_close(Client *client)
{
	/* A daemon cannot be stopped while a connection is suspended. */
	ARRAY_FOREACH(exchange, &client->exchanges)
		abandon(*exchange);
	MHD_run(client->daemon);
	MHD_stop_daemon(client->daemon);
	while (client->exchanges.count > 0)
		exchange_free(client->exchanges.items[0]);
}
