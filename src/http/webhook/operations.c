#include "src/http/webhook/operations.h"

#include <strings.h>

#include "netns/proxy_http.h"
#include "src/base/clock.h"
#include "src/http/events/feed.h"
#include "src/http/events/names.h"
#include "src/http/webhook/message.h"
#include "src/http/webhook/outbox.h"
#include "src/http/webhook/sender.h"
#include "src/supervisor/registry.h"

#define URL_MAX 2048
#define TENANT_MAX 64
#define LISTED_DEFAULT 50

static bool is_visible_ascii(const char *text)
{
	while (*text > ' ' && *text <= '~')
		text++;
	return !*text;
}

/* Allocated, with its scheme in lower case. */
static char *read_url(const char *url, Error *error)
{
	const char *scheme = strncasecmp(url, "https://", 8) == 0 ? "https://" : "http://";
	const char *rest = strncasecmp(url, scheme, strlen(scheme)) == 0 ? url + strlen(scheme) : NULL;
	_cleanup_free_ char *host = rest ? xstrndup(rest, strcspn(rest, "/?#")) : NULL;
	const char *fault = NULL;
	Authority authority;

	if (!rest)
		fault = "it must begin with https:// or http://";
	else if (strlen(url) > URL_MAX)
		fault = "it is longer than 2048 bytes";
	else if (!is_visible_ascii(url))
		fault = "it holds a space or a character that is not ASCII, which must be written as %XX";
	else if (strchr(host, '@'))
		fault = "it holds a user or a password, where the signature should prove who calls";
	else if (strchr(rest, '#'))
		fault = "it holds a '#', and what follows that would never be sent";
	else if (!authority_parse(host, HTTP_PORT, &authority))
		fault = "its host or its port is not valid";
	if (!fault)
		return xasprintf("%s%s", scheme, rest);
	error_set(error, ERROR_USAGE, "a webhook cannot have that URL: %s", fault);
	error_hint(error, "give one such as https://ci.example.com/hooks/ephrun");
	return NULL;
}

static int check_filters(const Request *request, const Webhook *webhook, Error *error)
{
	const char *tenant = webhook->tenant;

	if (tenant && (!*tenant || strlen(tenant) > TENANT_MAX || !is_visible_ascii(tenant))) {
		error_set(error, ERROR_USAGE, "'%.70s' is not the name of a tenant", tenant);
		return error_hint(error, "'ephrun sandbox ls --json' gives each sandbox's");
	}
	if (!webhook->sandbox_id)
		return 0;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_id(request->supervisor->registry, webhook->sandbox_id, error);
	return sandbox ? 0 : -1;
}

static int op_webhook_add(Request *request, Error *error)
{
	const Json *params = request->params;
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_webhook_ Webhook webhook = {
		.id = xasprintf("wh-%s", random_hex(10).text),
		.url = read_url(json_get_string(params, "url"), error),
		.sandbox_id = xstrdup_or_null(json_get_string(params, "sandbox_id")),
		.tenant = xstrdup_or_null(json_get_string(params, "tenant")),
		.timeout_ms = json_get_integer(params, "timeout_ms") ?: 15 * SECOND_MS,
		.backoff_ms = json_get_integer(params, "backoff_ms") ?: 5 * SECOND_MS,
		.retry_for_ms = json_get_integer(params, "retry_for_ms") ?: 3 * DAY_MS,
		.queue_max = json_get_integer(params, "queue_max") ?: 10000,
	};
	Db *db;

	if (!webhook.url || event_names_parse(json_get(params, "events"), &names, error) < 0 ||
	    check_filters(request, &webhook, error) < 0 || !(webhook.secret = message_new_secret(error)) ||
	    !(db = feed_use(error)) || webhook_insert(db, &webhook, &names, error) < 0)
		return -1;
	_cleanup_json_ Json *described = json_new(JSON_ARRAY);
	if (webhook_describe(db, webhook.id, described, error) < 0)
		return -1;
	json_set(request->result, "webhook",
		 json_count(described) ? json_copy(json_at(described, 0)) : json_new(JSON_NULL));
	request_tell_once(request, "secret", webhook.secret);
	if (!text_after(webhook.url, "https://"))
		caller_warn(&request->caller, "the URL is not encrypted: anyone on the way to it can read the events");
	return 0;
}

static int op_webhook_ls(Request *request, Error *error)
{
	Json *webhooks = json_set(request->result, "webhooks", json_new(JSON_ARRAY));

	if (!feed_exists())
		return 0;
	Db *db = feed_use(error);
	return db ? webhook_describe(db, NULL, webhooks, error) : -1;
}

/* For a call about the webhook @id, which makes no file just to find that there is none. */
static Db *use_for(const char *id, Error *error)
{
	_cleanup_webhook_ Webhook webhook = { 0 };

	if (!feed_exists()) {
		webhook_refuse_unknown(id, error);
		return NULL;
	}
	Db *db = feed_use(error);
	return db && webhook_load(db, id, &webhook, error) == 0 ? db : NULL;
}

static int op_webhook_rm(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	Db *db = NULL;

	JSON_FOREACH(id, json_get(request->params, "ids")) {
		if (!(db = use_for(id->string, error)))
			return -1;
		strlist_add_once(&ids, id->string);
	}
	json_set(request->result, "ids", json_new_strings(&ids));
	if (!db)
		return 0;
	if (webhook_delete(db, &ids, error) < 0)
		return -1;
	senders_proceed(db);
	return 0;
}

static int op_webhook_log(Request *request, Error *error)
{
	const Json *params = request->params;
	const char *id = json_get_string(params, "id");
	Db *db = use_for(id, error);

	if (!db)
		return -1;
	return outbox_describe(db, id, json_get_string(params, "state"),
			       json_get_integer(params, "last_n") ?: LISTED_DEFAULT, request->result, error);
}

static int op_webhook_retry(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList deliveries = { 0 };
	const char *id = json_get_string(request->params, "id");
	Db *db = use_for(id, error);
	int64_t count;

	json_get_strings(request->params, "deliveries", &deliveries);
	if (!db || outbox_requeue(db, id, &deliveries, &count, error) < 0)
		return -1;
	json_set_integer(request->result, "queued", count);
	senders_proceed(db);
	return 0;
}

const Route webhook_routes[OPERATION_COUNT] = {
	[OPERATION_WEBHOOK_ADD] = { op_webhook_add, .leaves_no_trace = true },
	[OPERATION_WEBHOOK_LS] = { op_webhook_ls },
	[OPERATION_WEBHOOK_RM] = { op_webhook_rm },
	[OPERATION_WEBHOOK_LOG] = { op_webhook_log },
	[OPERATION_WEBHOOK_RETRY] = { op_webhook_retry },
};
