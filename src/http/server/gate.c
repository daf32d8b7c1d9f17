/* What every request has to pass, in the order of this file, before any service sees it. */
#include "src/base/text.h"
#include "src/http/origin.h"
#include "src/http/server/flow.h"
#include "src/http/server/server.h"
#include "src/http/server/target.h"

#define PREFLIGHT_SECONDS 600
#define CORS_REQUEST_HEADERS                                                                                         \
	"Authorization, Content-Type, Idempotency-Key, Last-Event-ID, Range, Mcp-Protocol-Version, Mcp-Session-Id, " \
	"Mcp-Method, Mcp-Name"

/* Gives 0, or the status to refuse the request with. */
typedef unsigned Check(Flow *flow, Error *error);

typedef struct Census {
	const char *name;
	size_t count;
} Census;

static enum MHD_Result count_header(void *context, _unused_ enum MHD_ValueKind kind, const char *name,
				    _unused_ const char *value)
{
	Census *census = context;

	census->count += strcasecmp(name, census->name) == 0;
	return MHD_YES;
}

/* A proxy in front must not be able to read the request in another way than we do. */
static unsigned check_form(Flow *flow, Error *error)
{
	static const char *const single[] = { "Host", "Origin", "Authorization", "Content-Length",
					      "Transfer-Encoding" };
	Exchange *exchange = &flow->exchange;
	const char *length = exchange_header(exchange, "Content-Length");
	const char *coding = exchange_header(exchange, "Transfer-Encoding");
	int64_t size = 0;

	/* Until we know better, so that a refusal ends the connection. */
	exchange->body_size = EXCHANGE_SIZE_UNKNOWN;
	if (MHD_get_connection_info(flow->connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
	    HEAD_MAX) {
		error_set(error, ERROR_LIMIT, "the request's head may have %s at most", format_size(HEAD_MAX).text);
		return MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
	}
	for (size_t i = 0; i < ARRAY_SIZE(single); i++) {
		Census census = { .name = single[i] };

		MHD_get_connection_values(flow->connection, MHD_HEADER_KIND, count_header, &census);
		if (census.count > 1) {
			error_set(error, ERROR_USAGE, "the request has more than one %s", single[i]);
			return MHD_HTTP_BAD_REQUEST;
		}
	}
	if (coding ? length || strcasecmp(coding, "chunked") != 0
		   : length && (!parse_integer(length, &size) || size < 0)) {
		error_set(error, ERROR_USAGE, "a body comes either with a Content-Length or in chunks");
		return MHD_HTTP_BAD_REQUEST;
	}
	if (!coding)
		exchange->body_size = (uint64_t)size;
	return 0;
}

static bool is_listed(const char *list, const char *text)
{
	JSON_FOREACH(item, json_get(server_order(), list))
		if (text_equal(item->string, text))
			return true;
	return false;
}

/* A stranger's page can have its own name lead to us, but cannot make a browser send one of ours. */
static bool read_host(const Flow *flow, const Origin *own, Origin *origin)
{
	const char *host = exchange_header(&flow->exchange, "Host") ?: "";

	if (!origin_parse_authority(host, json_get(server_order(), "certificate") != NULL, origin))
		return false;
	if (origin_is_literal(origin))
		return true;
	return (text_equal(origin->host, own->host) || is_listed("hosts", origin->host)) &&
	       origin_parse_authority(host, own->secure, origin);
}

static unsigned check_host_and_origin(Flow *flow, Error *error)
{
	Exchange *exchange = &flow->exchange;
	const char *given = exchange_header(exchange, "Origin");
	Origin addressed;
	Origin origin;
	Origin own;

	origin_parse(server_url(), &own);
	if (!read_host(flow, &own, &addressed)) {
		error_set(error, ERROR_FORBIDDEN, "this server does not answer to the Host '%.100s'",
			  exchange_header(exchange, "Host") ?: "");
		error_hint(error, "if that is its name, give it to 'ephrun serve' as --url or --host");
		return MHD_HTTP_FORBIDDEN;
	}
	if (!given)
		return 0;
	if (origin_parse(given, &origin)) {
		_cleanup_free_ char *text = origin_format(&origin);

		if (origin_equal(&origin, &addressed) || origin_equal(&origin, &own))
			return 0;
		if (is_listed("origins", text)) {
			exchange_set_header(exchange, "Access-Control-Allow-Origin", "%s", text);
			exchange_set_header(exchange, "Access-Control-Expose-Headers", "*");
			exchange_set_header(exchange, "Vary", "Origin");
			return 0;
		}
	}
	error_set(error, ERROR_FORBIDDEN, "pages of the Origin '%.100s' may not call this server", given);
	error_hint(error, "if you trust them, give it to 'ephrun serve' as --origin");
	return MHD_HTTP_FORBIDDEN;
}

static bool takes_method(const Endpoint *endpoint, const char *method)
{
	return text_equal(endpoint->method, method) ||
	       (text_equal(endpoint->method, "GET") && text_equal(method, "HEAD"));
}

static void list_methods(const char *path, StringList *methods)
{
	_cleanup_(strlist_clear) StringList ignored = { 0 };

	SERVICES_FOREACH(service)
		ENDPOINTS_FOREACH(endpoint, service)
			if (target_match(endpoint->path, path, &ignored))
				strlist_add_once(methods, endpoint->method);
}

static unsigned answer_unmatched(Exchange *exchange, Error *error)
{
	_cleanup_(strlist_clear) StringList methods = { 0 };

	list_methods(exchange->path, &methods);
	if (methods.count == 0) {
		error_set(error, ERROR_NOT_FOUND, "there is nothing at %.200s", exchange->path);
		error_hint(error, "/api/openapi.json lists what there is");
		return MHD_HTTP_NOT_FOUND;
	}
	_cleanup_free_ char *allowed = strlist_join(&methods, ", ");
	exchange_set_header(exchange, "Allow", "%s", allowed);
	if (text_equal(exchange->method, "OPTIONS")) {
		exchange_set_header(exchange, "Access-Control-Allow-Methods", "%s", allowed);
		exchange_set_header(exchange, "Access-Control-Allow-Headers", CORS_REQUEST_HEADERS);
		exchange_set_header(exchange, "Access-Control-Max-Age", "%d", PREFLIGHT_SECONDS);
		exchange_reply(exchange, MHD_HTTP_NO_CONTENT, NULL, NULL, 0);
		return 0;
	}
	error_set(error, ERROR_USAGE, "%.200s takes %s, and not %.20s", exchange->path, allowed, exchange->method);
	return MHD_HTTP_METHOD_NOT_ALLOWED;
}

static unsigned find_endpoint(Flow *flow, Error *error)
{
	Exchange *exchange = &flow->exchange;

	SERVICES_FOREACH(service) {
		ENDPOINTS_FOREACH(endpoint, service) {
			if (takes_method(endpoint, exchange->method) &&
			    target_match(endpoint->path, exchange->path, &flow->parameters)) {
				exchange->endpoint = endpoint;
				return 0;
			}
		}
	}
	return answer_unmatched(exchange, error);
}

static unsigned check_token(Flow *flow, Error *error)
{
	Exchange *exchange = &flow->exchange;

	if (!exchange->endpoint->anonymous &&
	    !(exchange->access = bearer_authenticate(exchange_header(exchange, "Authorization"), error)))
		return MHD_HTTP_UNAUTHORIZED;
	flow->bearer = bearer_join(exchange->access);
	flow->asks.share = &flow->bearer->asks;
	if (!exchange->access)
		return 0;
	if (flow->bearer->exchanges > MAX(peers_max() / 2, 1)) {
		error_set(error, ERROR_LIMIT, "this token has %zu requests under way, and may have no more",
			  flow->bearer->exchanges - 1);
		error_hint(error, "try again when some have ended, or raise the server's --max-connections");
		return MHD_HTTP_TOO_MANY_REQUESTS;
	}
	exchange_trust(exchange);
	return 0;
}

static unsigned check_input(Flow *flow, Error *error)
{
	Exchange *exchange = &flow->exchange;
	const Endpoint *endpoint = exchange->endpoint;

	if (!endpoint->streams_body && exchange->body_size != EXCHANGE_SIZE_UNKNOWN &&
	    exchange->body_size > endpoint->body_max) {
		error_set(error, ERROR_LIMIT, "the request's body may have %s at most",
			  format_size(endpoint->body_max).text);
		error_hint(error, "a large file goes by a URL from 'file.url'");
		return 413;
	}
	return target_parse_query(exchange->query, &flow->query, error) < 0 ? MHD_HTTP_BAD_REQUEST : 0;
}

void gate_admit(Flow *flow)
{
	static Check *const checks[] = { check_form, check_host_and_origin, find_endpoint, check_token, check_input };
	Error error;

	for (size_t i = 0; i < ARRAY_SIZE(checks) && !flow->ended; i++) {
		unsigned status = checks[i](flow, &error);

		if (status)
			exchange_reply_error(&flow->exchange, status, &error);
	}
}
