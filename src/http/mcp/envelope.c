#include "src/http/mcp/envelope.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "mcp/server.h"
#include "src/base/base64.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"

#define META "io.modelcontextprotocol/"
#define VERSION_HEADER "MCP-Protocol-Version"
#define RPC_HEADER_MISMATCH (-32020)
#define RPC_UNSUPPORTED_REVISION (-32022)
/* What the specification takes a request without the header to be. Its requests are those of the next revision. */
#define ASSUMED_REVISION "2025-03-26"
#define SESSION_ID_MAX 128

/* Takes over @data, which may be NULL. */
static bool refuse_with(Exchange *exchange, unsigned status, const Json *request, int code, const char *text,
			Json *data)
{
	_cleanup_json_ Json *answer = json_new(JSON_OBJECT);
	const Json *id = json_get(request, "id");

	json_set_string(answer, "jsonrpc", "2.0");
	if (id && (id->type == JSON_INTEGER || id->type == JSON_STRING))
		json_set(answer, "id", json_copy(id));
	Json *error = json_set(answer, "error", json_new(JSON_OBJECT));
	json_set_integer(error, "code", code);
	json_set_string(error, "message", text);
	if (data)
		json_set(error, "data", data);
	exchange_reply_json(exchange, status, answer);
	return false;
}

bool envelope_refuse(Exchange *exchange, unsigned status, const Json *request, int code, const char *format, ...)
{
	char text[2 * KIB];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return refuse_with(exchange, status, request, code, text, NULL);
}

/* Whether @text starts with this media type, whatever parameters follow. */
static bool is_type(const char *text, const char *type)
{
	text += strspn(text, " \t");
	return strncasecmp(text, type, strlen(type)) == 0 && strchr(",; \t", text[strlen(type)]);
}

static bool accepts(const char *list, const char *type, const char *family)
{
	for (const char *item = list; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL)
		if (is_type(item, type) || is_type(item, family) || is_type(item, "*/*"))
			return true;
	return !list;
}

bool envelope_read_types(Exchange *exchange, Envelope *envelope)
{
	const char *accept = exchange_header(exchange, "Accept");

	if (!is_type(exchange_header(exchange, "Content-Type") ?: "", "application/json"))
		return envelope_refuse(exchange, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, NULL, RPC_INVALID_REQUEST,
				       "the Content-Type must be application/json");
	envelope->takes_json = accepts(accept, "application/json", "application/*");
	envelope->takes_events = accepts(accept, "text/event-stream", "text/*");
	return envelope->takes_json || envelope->takes_events ||
	       envelope_refuse(exchange, MHD_HTTP_NOT_ACCEPTABLE, NULL, RPC_INVALID_REQUEST,
			       "Accept must list application/json and text/event-stream");
}

static const Json *meta_of(const Json *message)
{
	return json_get(json_get(message, "params"), "_meta");
}

/* A name that no header could hold comes as =?base64?...?=. */
static bool spells_name(const char *header, const char *name)
{
	const char *encoded = text_after(header, "=?base64?");
	_cleanup_(buffer_clear) Buffer decoded = { 0 };

	if (!encoded || !text_ends_with(encoded, "?="))
		return text_equal(header, name);
	return base64_decode(&decoded, encoded, strlen(encoded) - strlen("?=")) && decoded.size == strlen(name) &&
	       text_equal(buffer_text(&decoded), name);
}

static bool mismatch(Exchange *exchange, const Json *message, const char *header, const char *member)
{
	return envelope_refuse(exchange, MHD_HTTP_BAD_REQUEST, message, RPC_HEADER_MISMATCH,
			       "the header %s must be there, and the same as %s in the body", header, member);
}

/* A gateway in front may have judged the call by these. */
static bool check_mirrors(Exchange *exchange, const Json *message)
{
	const char *method = json_get_string(message, "method");
	bool by_uri = text_equal(method, "resources/read");
	bool is_named = by_uri || text_equal(method, "tools/call") || text_equal(method, "prompts/get");
	const char *name = json_get_string(json_get(message, "params"), by_uri ? "uri" : "name");
	const char *name_header = exchange_header(exchange, "Mcp-Name");

	if (!text_equal(exchange_header(exchange, "Mcp-Method"), method))
		return mismatch(exchange, message, "Mcp-Method", "'method'");
	if (is_named && name && !(name_header && spells_name(name_header, name)))
		return mismatch(exchange, message, "Mcp-Name", by_uri ? "'params.uri'" : "'params.name'");
	return true;
}

static bool refuse_revision(Exchange *exchange, const Json *message, const char *name)
{
	Json *data = json_new(JSON_OBJECT);

	json_set(data, "supported", mcp_list_revisions());
	json_set_string(data, "requested", name);
	return refuse_with(exchange, MHD_HTTP_BAD_REQUEST, message, RPC_UNSUPPORTED_REVISION,
			   "Unsupported protocol version", data);
}

bool envelope_read(Exchange *exchange, const Json *message, Envelope *envelope)
{
	const char *header = exchange_header(exchange, VERSION_HEADER);
	const char *claimed = json_get_string(meta_of(message), META "protocolVersion");
	bool is_request = json_get(message, "id") && json_get_string(message, "method");
	/* The handshake settles the revision, whatever a client hopes for in its header. */
	bool negotiates = !claimed && text_equal(json_get_string(message, "method"), "initialize");
	bool known = header && !negotiates && mcp_revision_is_known(header, &envelope->stateless);

	if (is_request && (claimed || envelope->stateless) && !text_equal(header, claimed))
		return mismatch(exchange, message, VERSION_HEADER, "'_meta[\"" META "protocolVersion\"]'");
	if (header && !negotiates && !known && !text_equal(header, ASSUMED_REVISION))
		return refuse_revision(exchange, message, header);
	if (envelope->stateless)
		return !is_request || check_mirrors(exchange, message);
	envelope->session = negotiates ? NULL : exchange_header(exchange, SESSION_HEADER);
	return !envelope->session || strlen(envelope->session) <= SESSION_ID_MAX ||
	       envelope_refuse(exchange, MHD_HTTP_NOT_FOUND, message, RPC_INVALID_REQUEST,
			       "this server gave out no such " SESSION_HEADER "; initialize again, without it");
}

unsigned envelope_status(const Envelope *envelope, const Json *request, const Json *answer)
{
	const Json *capabilities = json_get(meta_of(request), META "clientCapabilities");
	bool lacks_meta = envelope->stateless && (!capabilities || capabilities->type != JSON_OBJECT);

	switch (json_get_integer(json_get(answer, "error"), "code")) {
	case RPC_PARSE_ERROR:
	case RPC_INVALID_REQUEST:
	case RPC_UNSUPPORTED_REVISION:
		return MHD_HTTP_BAD_REQUEST;
	case RPC_INVALID_PARAMS:
		return lacks_meta ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_OK;
	case RPC_METHOD_NOT_FOUND:
		/* To a client of the earlier revisions, 404 says that its session has ended. */
		return envelope->stateless ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK;
	default:
		return MHD_HTTP_OK;
	}
}
