#include "src/mission/broker/server/forge_call.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/base/base64.h"
#include "src/base/text.h"
#include "src/mission/broker/forge_name.h"
#include "src/mission/broker/server/forge_rules.h"

#define DESCRIPTION_MAX (256 * KIB)
#define NO_LONGER_GRANTED "this repository is no longer granted"

static const char *const git_headers[] = {
	"accept", "content-encoding", "content-type", "git-protocol", "user-agent", NULL,
};
static const char *const api_headers[] = { "accept", "x-github-api-version", NULL };
static const char *const answer_headers[] = {
	"cache-control", "content-type", "ratelimit-*", "retry-after", "x-next-page", "x-ratelimit-*", "x-total*", NULL,
};

typedef struct ForgeCall {
	Exchange *exchange;
	Relay *relay;
	char *name;
	bool begun;
	bool describes; /* the answer is the repository's description, which is gathered here */
	Buffer description;
} ForgeCall;

static bool is_git(const Exchange *exchange)
{
	return exchange->endpoint->kind == FORGE_GIT;
}

const char *forge_path(const Exchange *exchange)
{
	return text_after(exchange->path, FORGE_GIT_ROOT) ?: text_after(exchange->path, FORGE_API_ROOT);
}

void forge_refuse(Exchange *exchange, unsigned status, const char *format, ...)
{
	_cleanup_(strlist_clear) StringList headers = { 0 };
	char message[2 * KIB];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (!is_git(exchange)) {
		exchange_refuse(exchange, status, "%s", message);
		return;
	}
	_cleanup_free_ char *text = xasprintf("ephrun: %s\n", message);
	strlist_add(&headers, "Content-Type: text/plain");
	exchange_reply(exchange, status, &headers, text, strlen(text));
}

bool forge_find_target(Exchange *exchange, ForgeTarget *target)
{
	const Json *forge = json_get(exchange->client->order, "forge");

	target->name = rules_find_repository(json_get(forge, "repositories"), forge_path(exchange), &target->rest);
	if (!target->name) {
		forge_refuse(exchange, 403, "this is not a repository that the session was granted");
		return false;
	}
	const char *path = strchr(target->name, '/');
	_cleanup_free_ char *host = xstrndup(target->name, (size_t)(path - target->name));
	target->host = json_get(json_get(forge, "hosts"), host);
	target->kind = forge_kind_find(json_get_string(target->host, "kind"));
	const char *fault = json_get_string(target->host, "fault");
	if (!fault && !is_git(exchange))
		fault = json_get_string(target->host, "api_fault");
	if (!fault && !target->kind->has_groups && strchr(path + 1, '/') != strrchr(path, '/'))
		fault = "a repository at this forge is named HOST/OWNER/NAME";
	if (fault)
		forge_refuse(exchange, 403, "%s", fault);
	return !fault;
}

static void call_free(ForgeCall *call)
{
	buffer_clear(&call->description);
	free(call->name);
	free(call);
}
DEFINE_CLEANUP(ForgeCall *, call_free)

static bool is_still_granted(const ForgeCall *call)
{
	JSON_FOREACH(name, json_get(json_get(call->exchange->client->order, "forge"), "repositories"))
		if (text_equal(name->string, call->name))
			return true;
	return false;
}

/* The session would follow a redirect, and git would answer a 401 by asking for a password. */
static bool is_withheld(unsigned status)
{
	return status / 100 == 3 || status == 401;
}

static void begin(ForgeCall *call)
{
	_cleanup_(strlist_clear) StringList headers = { 0 };

	if (TAKE(call->begun, true))
		return;
	relay_copy_headers(call->relay, answer_headers, &headers);
	exchange_begin(call->exchange, relay_status(call->relay), &headers);
}

static bool take_answer(void *context, Relay *relay, const char *data, size_t size)
{
	ForgeCall *call = context;

	if (!is_still_granted(call) || is_withheld(relay_status(relay)))
		return false;
	if (call->describes && relay_status(relay) / 100 == 2) {
		buffer_append(&call->description, data, size);
		return call->description.size <= DESCRIPTION_MAX;
	}
	begin(call);
	if (!exchange_write(call->exchange, data, size))
		relay_pause(relay);
	return true;
}

/* GitHub's has `temp_clone_token`, and GitLab's `runners_token`. */
static void drop_tokens(Json *json)
{
	for (size_t i = json_count(json); i-- > 0;) {
		Json *item = json_at(json, i);

		if (json->type == JSON_OBJECT && strstr(item->key, "token"))
			json_free(json_detach(json, item->key));
		else
			drop_tokens(item);
	}
}

static void describe(ForgeCall *call)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Error error;
	_cleanup_json_ Json *json = json_parse(call->description.data, call->description.size, &error);

	if (!json) {
		forge_refuse(call->exchange, 502, "the forge's answer is not JSON; check its api_url");
		return;
	}
	drop_tokens(json);
	json_write(&text, json);
	begin(call);
	exchange_write(call->exchange, text.data, text.size);
	exchange_end(call->exchange, true);
}

static void conclude(void *context, Relay *relay, const char *fault)
{
	_cleanup_(call_freep) ForgeCall *call = context;
	Exchange *exchange = call->exchange;

	if (call->begun) {
		exchange_end(exchange, !fault);
	} else if (!is_still_granted(call)) {
		forge_refuse(exchange, 403, NO_LONGER_GRANTED);
	} else if (relay_status(relay) == 401) {
		forge_refuse(exchange, 403, "the forge does not accept the token for %s; the user must renew it",
			     call->name);
	} else if (is_withheld(relay_status(relay))) {
		forge_refuse(exchange, 502, "the forge redirects, which is not followed; has %s moved?", call->name);
	} else if (fault) {
		forge_refuse(exchange, 502, "the forge gave no answer: %s", fault);
	} else if (call->description.size > 0) {
		describe(call);
	} else {
		begin(call);
		exchange_end(exchange, true);
	}
}

static void cancel(void *context, _unused_ Exchange *exchange)
{
	_cleanup_(call_freep) ForgeCall *call = context;

	relay_cancel(call->relay);
}

static void resume_answer(void *context)
{
	relay_resume(((ForgeCall *)context)->relay);
}

static void resume_body(void *context)
{
	exchange_want_body(((ForgeCall *)context)->exchange);
}

static bool take_body(void *context, Exchange *exchange, const char *data, size_t size)
{
	ForgeCall *call = context;

	if (is_still_granted(call))
		return relay_feed(call->relay, data, size);
	bool begun = call->begun;
	cancel(call, exchange);
	if (begun)
		exchange_end(exchange, false);
	else
		forge_refuse(exchange, 403, NO_LONGER_GRANTED);
	return true;
}

static char *make_url(const Exchange *exchange, const ForgeTarget *target)
{
	const char *path = strchr(target->name, '/') + 1;
	Buffer url = { 0 };

	if (is_git(exchange)) {
		buffer_printf(&url, "%s/%s.git", json_get_string(target->host, "url"), path);
	} else {
		buffer_printf(&url, "%s/%s/", json_get_string(target->host, "api_url"), target->kind->repositories);
		for (; *path; path++)
			if (*path == '/' && target->kind->has_groups)
				buffer_append_text(&url, "%2F");
			else
				buffer_append_char(&url, *path);
	}
	buffer_printf(&url, "%s%s%s", target->rest, *exchange->query ? "?" : "", exchange->query);
	return buffer_take(&url);
}

static void make_headers(const Exchange *exchange, const ForgeTarget *target, StringList *headers, StringList *keys)
{
	const char *key = json_get_string(target->host, "key");

	strlist_add(keys, key);
	if (is_git(exchange)) {
		_cleanup_free_ char *login = xasprintf("%s:%s", target->kind->git_user, key);
		Buffer encoded = { 0 };

		base64_encode(&encoded, login, strlen(login));
		exchange_copy_headers(exchange, git_headers, headers);
		strlist_take(headers, xasprintf("Authorization: Basic %s", encoded.data));
		strlist_take(keys, buffer_take(&encoded));
		return;
	}
	exchange_copy_headers(exchange, api_headers, headers);
	strlist_take(headers, xasprintf("Authorization: %s %s", target->kind->api_scheme, key));
	strlist_add(headers, "User-Agent: ephrun");
	if (exchange->body.size > 0)
		strlist_add(headers, "Content-Type: application/json");
}

static ForgeCall *start_call(Exchange *exchange, const ForgeTarget *target, RelaySpec spec)
{
	static const RelayHandler handler = { take_answer, conclude };
	_cleanup_(strlist_clear) StringList headers = { 0 };
	_cleanup_(strlist_clear) StringList keys = { 0 };
	_cleanup_free_ char *url = make_url(exchange, target);
	ForgeCall *call = xmalloc(sizeof(ForgeCall));

	make_headers(exchange, target, &headers, &keys);
	spec.client = exchange->client;
	spec.method = exchange->method;
	spec.url = url;
	spec.headers = &headers;
	spec.keys = &keys;
	*call = (ForgeCall){ .exchange = exchange, .name = xstrdup(target->name), .describes = !*target->rest };
	call->relay = relay_start(&spec, &handler, call);
	exchange->context = call;
	exchange->gone = cancel;
	exchange->drained = resume_answer;
	return call;
}

void forge_pass_on(Exchange *exchange, const ForgeTarget *target)
{
	start_call(exchange, target, (RelaySpec){ .body = &exchange->body });
}

void forge_stream_on(Exchange *exchange, const ForgeTarget *target, const Buffer *start)
{
	const char *length = exchange_header(exchange, "content-length");
	RelaySpec spec = { .hungry = resume_body };

	if (!length || exchange_header(exchange, "transfer-encoding") || !parse_integer(length, &spec.fed_size))
		spec.fed_size = -1;
	relay_feed(start_call(exchange, target, spec)->relay, start->data, start->size);
	exchange->take = take_body;
}
