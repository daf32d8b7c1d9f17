/*
 * /mcp: MCP over streamable HTTP. A session of the earlier revisions is only a name under which a client can cancel
 * its calls, so nothing is kept for one until it ends, and it outlives the server.
 */
#include "src/http/server/service.h"

#include <microhttpd.h>

#include "mcp/server.h"
#include "src/base/text.h"
#include "src/catalog/access.h"
#include "src/catalog/protocol.h"
#include "src/client/client.h"
#include "src/http/mcp/post.h"

#define ENDED_MAX 1024

/* The sessions that were ended last, each after its token's id. */
static char *ended[ENDED_MAX];
static size_t ended_count;

static char *name_session(const Exchange *exchange, const char *session)
{
	return xasprintf("%s %s", access_token(exchange->access), session);
}

/* As envelope_read(), and it refuses a session that has ended. */
static bool read_envelope(Exchange *exchange, const Json *message, Envelope *envelope)
{
	if (!envelope_read(exchange, message, envelope))
		return false;
	_cleanup_free_ char *name = envelope->session ? name_session(exchange, envelope->session) : NULL;
	for (size_t i = 0; name && i < MIN(ended_count, ENDED_MAX); i++)
		if (text_equal(ended[i], name))
			return envelope_refuse(exchange, MHD_HTTP_NOT_FOUND, message, RPC_INVALID_REQUEST,
					       "this session has ended; initialize again, without its id");
	return true;
}

static bool lists(const char *sets, const char *name)
{
	_cleanup_free_ char *list = xasprintf(",%s,", sets);
	_cleanup_free_ char *item = xasprintf(",%s,", name);

	return strstr(list, item);
}

/* Those that are @wanted, or else all the token's groups. The supervisor judges each call in any case. */
static char *choose_sets(const Json *access, const char *wanted, Error *error)
{
	_cleanup_(strlist_clear) StringList held = { 0 };

	for (OperationGroup group = GROUP_RUNTIME; group <= GROUP_MISSIONS; group++) {
		const char *name = access_group_name(group);

		if (access_has_group(access, group)) {
			strlist_add(&held, name);
		} else if (wanted && (lists(wanted, name) ||
				      (group == GROUP_RUNTIME && (lists(wanted, "e2b") || lists(wanted, "sandbox"))))) {
			error_set(error, ERROR_FORBIDDEN, "these tools need a token with the group '%s'", name);
			error_hint(error, "the user can make one with 'ephrun token create NAME --group %s'", name);
			return NULL;
		}
	}
	return wanted ? xstrdup(wanted) : strlist_join(&held, ",");
}

static void serve_post(Exchange *exchange)
{
	Envelope envelope = { 0 };
	Error error;
	_cleanup_json_ Json *query = exchange_typed_query(exchange, &error);
	_cleanup_free_ char *sets = query ? choose_sets(exchange->access, json_get_string(query, "set"), &error) : NULL;

	if (!sets) {
		exchange_reply_error(exchange, 0, &error);
		return;
	}
	if (!envelope_read_types(exchange, &envelope))
		return;
	_cleanup_json_ Json *message = json_parse(buffer_text(&exchange->body), exchange->body.size, &error);
	if (!read_envelope(exchange, message, &envelope))
		return;
	const Json *cancelled = json_get(json_get(message, "params"), "requestId");
	if (cancelled && text_equal(json_get_string(message, "method"), "notifications/cancelled"))
		posts_cancel(access_token(exchange->access), envelope.session, cancelled);
	post_start(exchange, &envelope, message, sets, json_get_string(query, "sandbox_id"));
}

static void refuse_method(Exchange *exchange, const char *allowed, const char *cause)
{
	exchange_set_header(exchange, "Allow", "%s", allowed);
	envelope_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, NULL, RPC_INVALID_REQUEST, "%s", cause);
}

static void serve_get(Exchange *exchange)
{
	refuse_method(exchange, "POST, DELETE", "this server sends nothing unasked, and so has no stream to GET");
}

static void serve_delete(Exchange *exchange)
{
	Envelope envelope = { 0 };

	if (!read_envelope(exchange, NULL, &envelope))
		return;
	if (!envelope.session) {
		refuse_method(exchange, "POST",
			      "without an " SESSION_HEADER " from initialize there is nothing to DELETE");
		return;
	}
	posts_cancel(access_token(exchange->access), envelope.session, NULL);
	replace_string(&ended[ended_count++ % ENDED_MAX], name_session(exchange, envelope.session));
	exchange_reply(exchange, MHD_HTTP_NO_CONTENT, NULL, NULL, 0);
}

static int open_service(_unused_ Error *error)
{
	client_never_wait();
	return 0;
}

static void close_service(void)
{
	posts_clear();
	for (size_t i = 0; i < ENDED_MAX; i++)
		free(TAKE_POINTER(ended[i]));
}

/* clang-format off */

static const Argument query[] = {
	{ "set", VALUE_STRING, .help = "Groups of tools with commas between, or e2b or sandbox. Default: all the token's groups." },
	{ "sandbox_id", VALUE_STRING, .help = "The sandbox of the calls that name none." },
	{ 0 },
};

const Service mcp_service = {
	.name = "mcp",
	.endpoints = (const Endpoint[]){
		{ .method = "POST", .path = "/mcp", .serve = serve_post, .body_max = MCP_MESSAGE_MAX, .query = query,
		  .id = "mcp.post", .summary = "Send one message of the Model Context Protocol",
		  .help = "Its streamable HTTP transport. A slow call is answered as text/event-stream.",
		  .consumes = "application/json", .produces = "application/json" },
		{ .method = "GET", .path = "/mcp", .serve = serve_get },
		{ .method = "DELETE", .path = "/mcp", .serve = serve_delete },
		{ 0 },
	},
	.metrics = (const Metric[]){
		{ "ephrun_mcp_calls", "MCP tool calls in flight over HTTP.", &post_count, NULL },
		{ 0 },
	},
	.open = open_service,
	.close = close_service,
};
