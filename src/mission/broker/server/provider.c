#include "src/mission/broker/server/provider.h"

#include <curl/curl.h>

#include "src/base/text.h"
#include "src/mission/broker/server/loop.h"
#include "src/mission/broker/url.h"

#define HEALTHS_MAX 256
#define CHECKS_MAX 32
#define COOL_DOWN_FIRST_MS SECOND_MS
#define COOL_DOWN_MAX_MS (5 * MINUTE_MS)
#define RETRY_AFTER_MAX_MS (6 * HOUR_MS)

static Health healths[HEALTHS_MAX];
static size_t checks;

const Json *provider_find(const Json *order, const char *name)
{
	JSON_FOREACH(provider, json_get(order, "providers"))
		if (text_equal(json_get_string(provider, "name"), name))
			return provider;
	return NULL;
}

bool provider_speaks(const Json *provider, Dialect dialect)
{
	JSON_FOREACH(protocol, json_get(provider, "protocols"))
		if (text_equal(protocol->string, dialect_name(dialect)))
			return true;
	return false;
}

/* A base URL means what it does to that protocol's own clients: OpenAI's has the version in it, and the others' not. */
static char *join_url(const char *base, Dialect dialect, const char *path)
{
	const char *after_version = path + 1 + strcspn(path + 1, "/");
	Url url;
	bool has_version = dialect == DIALECT_CHAT || dialect == DIALECT_RESPONSES
				   ? url_parse(base, &url) && *url.path
				   : text_ends_with(base, "/v1") || text_ends_with(base, "/v1beta");

	return xasprintf("%s%s", base, has_version ? after_version : path);
}

void approach_make(Approach *approach, const Client *client, const Json *provider, Dialect dialect, const char *path,
		   const Buffer *body)
{
	const char *key = json_get_string(provider, "key");
	const char *prefix = json_get_boolean(provider, "bearer") ? "Authorization: Bearer "
			     : dialect == DIALECT_ANTHROPIC	  ? "x-api-key: "
			     : dialect == DIALECT_GEMINI	  ? "x-goog-api-key: "
								  : "Authorization: Bearer ";

	approach->url = join_url(json_get_string(provider, "url"), dialect, path);
	if (key) {
		strlist_take(&approach->headers, xasprintf("%s%s", prefix, key));
		strlist_add(&approach->keys, key);
	}
	if (body)
		strlist_add(&approach->headers, "Content-Type: application/json");
	else if (dialect == DIALECT_ANTHROPIC)
		strlist_add(&approach->headers, "anthropic-version: 2023-06-01");
	approach->spec = (RelaySpec){ client, body ? "POST" : "GET",  approach->url, &approach->headers,
				      body,   .keys = &approach->keys };
}

void approach_clear(Approach *approach)
{
	free(approach->url);
	strlist_clear(&approach->headers);
	strlist_clear(&approach->keys);
}

static void health_clear(Health *health)
{
	free(health->provider);
	free(health->model);
}

/*
 * A session can make up names of models, and must not push out with those what is known of others' troubles. One that
 * is being checked always stays: libcurl may be calling us, and then no relay can be cancelled.
 */
static bool is_less_needed(const Health *a, const Health *b, int64_t now_ms)
{
	bool a_cools = a->until_ms > now_ms;
	bool b_cools = b->until_ms > now_ms;

	if (a->check || b->check)
		return !a->check;
	return a_cools != b_cools ? b_cools : a->used_ms < b->used_ms;
}

Health *health_of(const Json *provider, const char *model)
{
	const char *name = json_get_string(provider, "name");
	_cleanup_free_ char *whole = xasprintf("%s %s %s %s", name, json_get_string(provider, "url"), model,
					       json_get_string(provider, "key") ?: "");
	uint64_t identity = hash_text(HASH_START, whole);
	int64_t now_ms = monotonic_ms();
	Health *spare = healths;

	for (Health *health = healths; health < healths + HEALTHS_MAX; health++) {
		if (health->identity == identity && text_equal(health->model, model)) {
			health->used_ms = now_ms;
			return health;
		}
		if (is_less_needed(health, spare, now_ms))
			spare = health;
	}
	health_clear(spare);
	*spare =
		(Health){ .identity = identity, .provider = xstrdup(name), .model = xstrdup(model), .used_ms = now_ms };
	return spare;
}

void health_succeed(Health *health)
{
	/* An answer that was asked for before a limit was hit does not lift that. */
	if (health->state == RATE_LIMITED && health->until_ms > monotonic_ms())
		return;
	health->state = HEALTHY;
	health->failures = 0;
	health->until_ms = 0;
}

/* Seconds or a date; -1 for anything else. */
static int64_t parse_retry_after(const char *text)
{
	int64_t wait_ms;

	if (!parse_thousandths(text, &wait_ms)) {
		time_t date = curl_getdate(text, NULL);

		if (date < 0)
			return -1;
		wait_ms = (int64_t)date * SECOND_MS - wall_ms();
	}
	return MAX(MIN(wait_ms, RETRY_AFTER_MAX_MS), COOL_DOWN_FIRST_MS);
}

void health_fail(Health *health, unsigned status, const char *retry_after, const char *fault)
{
	int64_t now_ms = monotonic_ms();
	int64_t wait_ms = retry_after && status >= 429 ? parse_retry_after(retry_after) : -1;
	bool cooling = health->until_ms > now_ms;

	if (status == 429 || wait_ms >= 0)
		health->state = RATE_LIMITED;
	else if (!cooling || health->state != RATE_LIMITED)
		health->state = FAILING;
	/* Many requests that fail together are one failure. */
	if (!cooling)
		health->failures++;
	if (wait_ms < 0)
		wait_ms = cooling ? 0 : MIN(COOL_DOWN_FIRST_MS << MIN(health->failures - 1, 16U), COOL_DOWN_MAX_MS);
	health->until_ms = MAX(health->until_ms, now_ms + wait_ms);
	if (status)
		snprintf(health->fault, sizeof(health->fault), "status %u", status);
	else
		snprintf(health->fault, sizeof(health->fault), "%s", fault);
}

bool status_is_providers_fault(unsigned status)
{
	return status / 100 == 3 || status == 401 || status == 402 || status == 403 || status == 408 || status == 429 ||
	       status >= 500;
}

static bool stop_reading(_unused_ void *context, _unused_ Relay *relay, _unused_ const char *data, _unused_ size_t size)
{
	return false;
}

/* The count of failures stays, so that one which passes its checks and fails its requests is tried ever less often. */
static void conclude_check(void *context, Relay *relay, const char *fault)
{
	Health *health = context;
	unsigned status = relay_status(relay);

	health->check = NULL;
	checks--;
	if (health->state != FAILING)
		return;
	if (status && !status_is_providers_fault(status))
		health->state = HEALTHY;
	else
		health_fail(health, status, relay_header(relay, "retry-after"), fault);
}

void health_check(Health *health, const Client *client, const Json *provider, Dialect dialect)
{
	static const RelayHandler handler = { stop_reading, conclude_check };
	_cleanup_(approach_clear) Approach approach = { 0 };

	if (health->check || checks == CHECKS_MAX || health->until_ms > monotonic_ms())
		return;
	approach_make(&approach, client, provider, dialect, dialect == DIALECT_GEMINI ? "/v1beta/models" : "/v1/models",
		      NULL);
	health->check = relay_start(&approach.spec, &handler, health);
	checks++;
}

Json *health_describe(void)
{
	static const char *const states[] = { "healthy", "rate_limited", "failing" };
	Json *list = json_new(JSON_ARRAY);
	int64_t now_ms = monotonic_ms();

	for (const Health *health = healths; health < healths + HEALTHS_MAX; health++) {
		if (!health->provider)
			continue;
		Json *item = json_append(list, json_new(JSON_OBJECT));
		json_set_string(item, "provider", health->provider);
		json_set_string(item, "model", health->model);
		json_set_string(item, "state", states[health->state]);
		json_set_integer(item, "failures", health->failures);
		json_set_integer(item, "cool_down_ms", MAX(health->until_ms - now_ms, 0));
		if (*health->fault)
			json_set_string(item, "fault", health->fault);
	}
	return list;
}
