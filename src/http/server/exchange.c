/* What a service reads of a request, and how it answers. */
#include "src/http/server/exchange.h"

#include <stdio.h>

#include "src/base/text.h"
#include "src/catalog/access.h"
#include "src/http/server/flow.h"
#include "src/http/server/server.h"
#include "src/http/server/target.h"

#define HEADER_VALUE_MAX (4 * KIB)
#define SIGNED_SHARE 4
/* An answer in chunks goes through the connection's own buffer instead. */
#define BLOCK_SIZE (64 * KIB)
#define CHUNKED_BLOCK_SIZE KIB
#define RESTING_CAPACITY (4 * KIB)

static const unsigned statuses[ERROR_CODE_COUNT] = {
	[ERROR_FAILED] = 500,	      [ERROR_USAGE] = 400,     [ERROR_NOT_FOUND] = 404, [ERROR_EXISTS] = 409,
	[ERROR_BUSY] = 409,	      [ERROR_LIMIT] = 422,     [ERROR_NO_SPACE] = 507,	[ERROR_UNSUPPORTED] = 501,
	[ERROR_UNAVAILABLE] = 503,    [ERROR_SETTINGS] = 500,  [ERROR_CONFLICT] = 409,	[ERROR_WOULD_REVERT] = 409,
	[ERROR_BRANCH_CHANGED] = 409, [ERROR_FORBIDDEN] = 403, [ERROR_CANCELLED] = 409, [ERROR_CHECK_FAILED] = 422,
	[ERROR_NO_CAPACITY] = 503,
};

static const char *const usual_headers[][2] = {
	{ "Cache-Control", "no-store" },
	{ "Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox" },
	{ "Cross-Origin-Opener-Policy", "same-origin" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Referrer-Policy", "no-referrer" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "X-Frame-Options", "DENY" },
};

const char *exchange_header(const Exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(((const Flow *)exchange)->connection, MHD_HEADER_KIND, name);
}

const char *exchange_parameter(const Exchange *exchange, const char *name)
{
	return strlist_find_variable(&((const Flow *)exchange)->parameters, name);
}

const StringList *exchange_query_list(const Exchange *exchange)
{
	return &((const Flow *)exchange)->query;
}

Json *exchange_typed_query(const Exchange *exchange, Error *error)
{
	_cleanup_json_ Json *object = json_new(JSON_OBJECT);

	ARRAY_FOREACH(parameter, exchange_query_list(exchange)) {
		_cleanup_free_ char *name = xstrndup(*parameter, strcspn(*parameter, "="));
		const Argument *argument = exchange->endpoint->query;

		while (argument && argument->name && !text_equal(argument->name, name))
			argument++;
		if (!argument || !argument->name) {
			error_set(error, ERROR_USAGE, "%s has no parameter '%.100s'", exchange->endpoint->path, name);
			return NULL;
		}
		if (target_set_typed(object, argument, *parameter + strlen(name) + 1, error) < 0)
			return NULL;
	}
	return TAKE_POINTER(object);
}

void exchange_trust(Exchange *exchange)
{
	Flow *flow = (Flow *)exchange;

	/* A signed URL may be in many hands, and they must leave room for tokens. */
	if (flow->trusted || (!exchange->access && flow->bearer->trusted >= peers_max() / SIGNED_SHARE))
		return;
	flow->trusted = true;
	flow->bearer->trusted++;
	peer_set_standing(flow->peer, STANDING_WORKING);
}

void exchange_set_header(Exchange *exchange, const char *name, const char *format, ...)
{
	char value[HEADER_VALUE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(value, sizeof(value), format, arguments);
	va_end(arguments);
	for (const char *character = value; *character; character++)
		if ((unsigned char)*character < ' ' || *character == '\x7f')
			return;
	strlist_take(&((Flow *)exchange)->headers, xasprintf("%s=%s", name, value));
}

static void add_unless_set(struct MHD_Response *response, const char *name, const char *value)
{
	if (value && !MHD_get_response_header(response, name))
		MHD_add_response_header(response, name, value);
}

static void set_response(Flow *flow, unsigned status, const char *type, struct MHD_Response *response)
{
	if (!response)
		out_of_memory();
	ARRAY_FOREACH(header, &flow->headers) {
		char *value = *header;
		const char *name = strsep(&value, "=");

		MHD_add_response_header(response, name, value);
	}
	strlist_clear(&flow->headers);
	add_unless_set(response, "Content-Type", type);
	for (size_t i = 0; i < ARRAY_SIZE(usual_headers); i++)
		add_unless_set(response, usual_headers[i][0], usual_headers[i][1]);
	if (status == MHD_HTTP_UNAUTHORIZED)
		add_unless_set(response, "WWW-Authenticate", "Bearer realm=\"ephrun\"");
	if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
		add_unless_set(response, "Retry-After", "1");
	flow->status = status;
	flow->response = response;
	flow_resume(flow);
}

static void reply(Flow *flow, unsigned status, const char *type, const char *body, size_t size,
		  enum MHD_ResponseMemoryMode mode)
{
	if (flow->ended)
		return;
	if (flow->status) {
		exchange_end(&flow->exchange, false);
		return;
	}
	set_response(flow, status, type, MHD_create_response_from_buffer(size, (void *)(body ?: ""), mode));
	flow_end(flow);
}

void exchange_reply(Exchange *exchange, unsigned status, const char *type, const char *body, size_t size)
{
	reply((Flow *)exchange, status, type, body, size, MHD_RESPMEM_MUST_COPY);
}

void exchange_reply_static(Exchange *exchange, unsigned status, const char *type, const char *body, size_t size)
{
	reply((Flow *)exchange, status, type, body, size, MHD_RESPMEM_PERSISTENT);
}

void exchange_reply_json(Exchange *exchange, unsigned status, const Json *json)
{
	_cleanup_(buffer_clear) Buffer body = { 0 };

	json_write(&body, json);
	buffer_append_char(&body, '\n');
	exchange_reply(exchange, status, "application/json", body.data, body.size);
}

void exchange_reply_failure(Exchange *exchange, unsigned status, const Json *failure)
{
	_cleanup_json_ Json *body = json_new(JSON_OBJECT);

	json_set(body, "error", json_copy(failure));
	exchange_reply_json(exchange, status ?: statuses[error_code_from_name(json_get_string(failure, "code"))], body);
}

void exchange_reply_error(Exchange *exchange, unsigned status, const Error *error)
{
	_cleanup_json_ Json *failure = json_from_error(error);

	exchange_reply_failure(exchange, status, failure);
}

void exchange_refuse(Exchange *exchange, unsigned status, ErrorCode code, const char *format, ...)
{
	Error error = { .code = code };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.message, sizeof(error.message), format, arguments);
	va_end(arguments);
	exchange_reply_error(exchange, status, &error);
}

size_t exchange_backlog(const Exchange *exchange)
{
	const Flow *flow = (const Flow *)exchange;

	return flow->output.size - flow->output_sent;
}

static ssize_t read_output(void *context, _unused_ uint64_t position, char *data, size_t room)
{
	Flow *flow = context;
	Exchange *exchange = &flow->exchange;

	if (exchange_backlog(exchange) == 0 && TAKE(flow->wants_drained, false) && exchange->drained)
		exchange->drained(exchange);
	size_t size = MIN(exchange_backlog(exchange), room);
	if (flow->peer->dropped || (size > 0 && !flow_check_token(flow)))
		return MHD_CONTENT_READER_END_WITH_ERROR;
	if (size == 0 && flow->ended)
		return MHD_CONTENT_READER_END_OF_STREAM;
	if (size == 0) {
		/* A thousand streams may be at rest. */
		if (flow->output.capacity > RESTING_CAPACITY)
			buffer_clear(&flow->output);
		flow_suspend(flow);
		return 0;
	}
	memcpy(data, flow->output.data + flow->output_sent, size);
	flow->output_sent += size;
	if (flow->output_sent >= flow->output.size / 2)
		buffer_consume(&flow->output, TAKE(flow->output_sent, 0));
	return (ssize_t)size;
}

void exchange_begin(Exchange *exchange, unsigned status, const char *type, uint64_t size)
{
	Flow *flow = (Flow *)exchange;
	bool chunked = size == EXCHANGE_SIZE_UNKNOWN;

	if (flow->ended || flow->status)
		return;
	/* For nginx. */
	exchange_set_header(exchange, "X-Accel-Buffering", "no");
	set_response(flow, status, type,
		     MHD_create_response_from_callback(chunked ? MHD_SIZE_UNKNOWN : size,
						       chunked ? CHUNKED_BLOCK_SIZE : BLOCK_SIZE, read_output, flow,
						       NULL));
}

bool exchange_write(Exchange *exchange, const char *data, size_t size)
{
	Flow *flow = (Flow *)exchange;

	if (flow->ended || text_equal(exchange->method, "HEAD"))
		return false;
	buffer_append(&flow->output, data, size);
	flow_resume(flow);
	if (exchange_backlog(exchange) < EXCHANGE_OUTPUT_HIGH)
		return true;
	flow->wants_drained = true;
	return false;
}

void exchange_end(Exchange *exchange, bool whole)
{
	Flow *flow = (Flow *)exchange;

	if (flow->ended)
		return;
	flow_end(flow);
	if (!whole || !flow->status)
		peer_drop(flow->peer);
}

Ask *exchange_ask(Exchange *exchange, const Question *question)
{
	Flow *flow = (Flow *)exchange;
	_cleanup_json_ Json *params = question->params ? json_copy(question->params) : json_new(JSON_OBJECT);
	Question ours = *question;
	Error error;

	if (!exchange->access || params->type != JSON_OBJECT) {
		error_set(&error, ERROR_FORBIDDEN, "this needs a token, and arguments by name");
		return ask_start_for(&flow->asks, question, &error);
	}
	json_set(params, ACCESS_ARGUMENT, json_copy(exchange->access));
	ours.params = params;
	return ask_start_for(&flow->asks, &ours, NULL);
}
