/* The endpoints for models. Nothing else of a provider can be reached: no files, batches, keys or accounts. */
#include "src/mission/broker/protocol.h"
#include "src/mission/broker/server/queue.h"
#include "src/mission/broker/server/unheard.h"

/* clang-format off */

/* None of these chooses a server, an account or an encoding, or asks for the request to be echoed. */
static const char *const request_headers[] = {
	"accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta", "x-app", "x-stainless-*",
	"x-claude-code-*", "x-codex-*", "x-grok-*", "x-goog-api-client", "originator", "session[-_]id", "conversation[-_]id",
	"x-session-affinity", "http-referer", "x-title", NULL,
};

/* clang-format on */

static void word_error(const Endpoint *endpoint, unsigned status, const char *message, Json *body)
{
	dialect_word_error((Dialect)endpoint->kind, status, message, body);
}

static char *target_of(const Exchange *exchange)
{
	_cleanup_free_ char *query = xasprintf("&%s&", exchange->query);

	return xasprintf("%s%s", exchange->path,
			 strstr(query, "&alt=sse&")	? "?alt=sse"
			 : strstr(query, "&beta=true&") ? "?beta=true"
							: "");
}

static void settle(Call *call, Outcome outcome)
{
	const Parcel *answer = &call->answer;

	if (outcome == OUTCOME_LIMITED && json_get_boolean(call->model, "defer") && queue_add(call))
		return;
	cashier_charge(&call->charge, NULL, NULL);
	if (outcome == OUTCOME_ANSWERED || outcome == OUTCOME_BROKEN)
		exchange_end(call->exchange, outcome == OUTCOME_ANSWERED);
	else
		exchange_reply(call->exchange, answer->status, &answer->headers, buffer_text(&answer->body),
			       answer->body.size);
	call_free(call);
}

static void abandon(void *call, _unused_ Exchange *exchange)
{
	unheard_add(call);
}

static void go_on(void *context)
{
	const Call *call = context;

	if (call->relay)
		relay_resume(call->relay);
}

static void serve(Exchange *exchange)
{
	_cleanup_(parcel_clear) Parcel request = { .path = target_of(exchange), .body = TAKE_STRUCT(exchange->body) };
	Error error;

	if (!json_get_string(exchange->client->order, "mission")) {
		exchange_refuse(exchange, 400, "only a mission can reach models through the gateway");
		return;
	}
	exchange_copy_headers(exchange, request_headers, &request.headers);
	Call *call = call_new(exchange->client, exchange->endpoint, &request, &error);
	if (!call) {
		exchange_refuse(exchange, 400, "%s", error.message);
		return;
	}
	if (json_get_boolean(call->model, "defer") && queue_recognize(call, exchange)) {
		call_free(call);
		return;
	}
	call->exchange = exchange;
	call->settle = settle;
	exchange->context = call;
	exchange->gone = abandon;
	exchange->drained = go_on;
	call_start(call);
	relays_push();
}

/* With the members of both OpenAI's form and Anthropic's. */
static void list_own_names(const Json *order, Json *list)
{
	JSON_FOREACH(model, json_get(order, "models")) {
		const char *name = json_get_string(model, "name");

		if (strpbrk(name, "*?["))
			continue;
		Json *item = json_append(list, json_new(JSON_OBJECT));
		json_set_string(item, "id", name);
		json_set_string(item, "object", "model");
		json_set_integer(item, "created", 0);
		json_set_string(item, "owned_by", "ephrun");
		json_set_string(item, "type", "model");
		json_set_string(item, "display_name", name);
		json_set_string(item, "created_at", "1970-01-01T00:00:00Z");
	}
}

static bool ask_for_list(Exchange *exchange, const char *name)
{
	static const char *const passed[] = { "content-type", NULL };
	_cleanup_(approach_clear) Approach approach = { 0 };
	const Json *provider = provider_find(exchange->client->order, name);
	Dialect dialect = exchange_header(exchange, "anthropic-version") ? DIALECT_ANTHROPIC
			  : provider_speaks(provider, DIALECT_CHAT)	 ? DIALECT_CHAT
									 : DIALECT_RESPONSES;

	if (!provider_speaks(provider, dialect) || json_get(provider, "fault"))
		return false;
	approach_make(&approach, exchange->client, provider, dialect, exchange->path, NULL);
	relay_through(exchange, &approach.spec, passed);
	return true;
}

/* The names in the settings; or where those are all patterns, what a provider has. */
static void list_models(Exchange *exchange)
{
	_cleanup_(strlist_clear) StringList headers = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_json_ Json *answer = json_new(JSON_OBJECT);
	const Json *order = exchange->client->order;
	Json *list = json_set(answer, "data", json_new(JSON_ARRAY));

	list_own_names(order, list);
	if (list->count == 0) {
		JSON_FOREACH(model, json_get(order, "models"))
			JSON_FOREACH(link, json_get(model, "chain"))
				if (ask_for_list(exchange, json_get_string(link, "provider")))
					return;
		if (ask_for_list(exchange, OWN_PROVIDER))
			return;
	}
	json_set_string(answer, "object", "list");
	json_set_boolean(answer, "has_more", false);
	json_write(&text, answer);
	strlist_add(&headers, "Content-Type: application/json");
	exchange_reply(exchange, 200, &headers, text.data, text.size);
}

#define MODEL(pattern, dialect)                                                        \
	{                                                                              \
		"POST", pattern, MODEL_REQUEST_MAX, serve, word_error, .kind = dialect \
	}

const Endpoint model_endpoints[] = {
	MODEL("/v1/chat/completions", DIALECT_CHAT),
	MODEL("/v1/responses", DIALECT_RESPONSES),
	MODEL("/v1/responses/compact", DIALECT_RESPONSES),
	MODEL("/v1/messages", DIALECT_ANTHROPIC),
	MODEL("/v1/messages/count_tokens", DIALECT_ANTHROPIC),
	MODEL("/v1*/models/*:generateContent", DIALECT_GEMINI),
	MODEL("/v1*/models/*:streamGenerateContent", DIALECT_GEMINI),
	MODEL("/v1*/models/*:countTokens", DIALECT_GEMINI),
	{ "GET", "/v1/models", 0, list_models, word_error, .kind = DIALECT_CHAT },
	{ 0 },
};
