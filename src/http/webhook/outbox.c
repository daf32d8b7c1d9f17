#include "src/http/webhook/outbox.h"

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/http/events/names.h"
#include "src/http/webhook/message.h"

#define WEBHOOKS_MAX 64
#define DELIVERED_KEPT 1000
#define FAILED_KEPT 10000

const char outbox_schema[] =
	/* `names` are patterns between spaces. */
	"CREATE TABLE webhooks (id TEXT NOT NULL UNIQUE, url TEXT NOT NULL, secret TEXT NOT NULL, names TEXT NOT NULL,"
	" sandbox TEXT, tenant TEXT, created INTEGER NOT NULL, timeout INTEGER NOT NULL, backoff INTEGER NOT NULL,"
	" retry_for INTEGER NOT NULL, queue_max INTEGER NOT NULL, failures INTEGER NOT NULL DEFAULT 0,"
	" paused INTEGER NOT NULL DEFAULT 0, disabled INTEGER NOT NULL DEFAULT 0, fault TEXT);"
	/* `state` is pending, delivered or failed. */
	"CREATE TABLE webhook_deliveries (serial INTEGER PRIMARY KEY AUTOINCREMENT,"
	" webhook TEXT NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE, id TEXT NOT NULL, name TEXT NOT NULL,"
	" state TEXT NOT NULL, queued INTEGER NOT NULL, due INTEGER NOT NULL DEFAULT 0,"
	" attempts INTEGER NOT NULL DEFAULT 0, attempted INTEGER, status INTEGER, fault TEXT, body TEXT NOT NULL,"
	" UNIQUE (webhook, id));"
	"CREATE INDEX webhook_deliveries_by_state ON webhook_deliveries (webhook, state, serial, due);";

void webhook_clear(Webhook *webhook)
{
	free(webhook->id);
	free(webhook->url);
	free(webhook->secret);
	free(webhook->sandbox_id);
	free(webhook->tenant);
}

void outgoing_clear(Outgoing *delivery)
{
	free(delivery->id);
	free(delivery->body);
}

static void split_names(const char *text, StringList *names)
{
	while (*text) {
		size_t size = strcspn(text, " ");

		strlist_take(names, xstrndup(text, size));
		text += size + (text[size] == ' ');
	}
}

int webhook_insert(Db *db, const Webhook *webhook, const StringList *names, Error *error)
{
	_cleanup_free_ char *joined = strlist_join(names, " ");
	_cleanup_transaction_ Transaction transaction = { 0 };
	int64_t count;

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    db_get_int(db, "SELECT count(*) FROM webhooks", NULL, &count, error) < 0)
		return -1;
	if (count >= WEBHOOKS_MAX) {
		error_set(error, ERROR_LIMIT, "there are %d webhooks, which is the most", WEBHOOKS_MAX);
		return error_hint(error, "remove one with 'ephrun webhook rm ID'");
	}
	if (db_run(db,
		   "INSERT INTO webhooks (id, url, secret, names, sandbox, tenant, created, timeout, backoff, "
		   "retry_for,"
		   " queue_max) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		   DB_VALUES(DB_TEXT(webhook->id), DB_TEXT(webhook->url), DB_TEXT(webhook->secret), DB_TEXT(joined),
			     DB_TEXT(webhook->sandbox_id), DB_TEXT(webhook->tenant), DB_INT(wall_ms()),
			     DB_INT(webhook->timeout_ms), DB_INT(webhook->backoff_ms), DB_INT(webhook->retry_for_ms),
			     DB_INT(webhook->queue_max)),
		   error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

void webhook_refuse_unknown(const char *id, Error *error)
{
	error_format(error, ERROR_NOT_FOUND, "there is no webhook '%.100s'", id);
	error_format_hint(error, "'ephrun webhook ls' lists them");
}

int webhook_load(Db *db, const char *id, Webhook *webhook, Error *error)
{
	_cleanup_query_ Query query = db_query(db,
					       "SELECT url, secret, sandbox, tenant, timeout, backoff, retry_for,"
					       " queue_max, failures, paused FROM webhooks WHERE id = ?",
					       DB_VALUES(DB_TEXT(id)));

	if (!query_next(&query)) {
		if (query_check(&query, error) == 0)
			webhook_refuse_unknown(id, error);
		return -1;
	}
	*webhook = (Webhook){
		.id = xstrdup(id),
		.url = xstrdup(query_text(&query, 0)),
		.secret = xstrdup(query_text(&query, 1)),
		.sandbox_id = xstrdup_or_null(query_text(&query, 2)),
		.tenant = xstrdup_or_null(query_text(&query, 3)),
		.timeout_ms = query_int(&query, 4),
		.backoff_ms = query_int(&query, 5),
		.retry_for_ms = query_int(&query, 6),
		.queue_max = query_int(&query, 7),
		.failures = query_int(&query, 8),
		.paused_ms = query_int(&query, 9),
	};
	return query_check(&query, error);
}

int webhook_delete(Db *db, const StringList *ids, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0)
		return -1;
	ARRAY_FOREACH(id, ids)
		if (db_run(db, "DELETE FROM webhooks WHERE id = ?", DB_VALUES(DB_TEXT(*id)), error) < 0)
			return -1;
	return transaction_commit(&transaction, error);
}

/* Sets the members that @keys name from the columns, in order, unless they are null. '#' marks a number. */
static Json *describe_row(const Query *query, const char *const *keys)
{
	Json *item = json_new(JSON_OBJECT);

	for (int column = 0; keys[column]; column++) {
		if (query_is_null(query, column))
			continue;
		if (keys[column][0] == '#')
			json_set_integer(item, keys[column] + 1, query_int(query, column));
		else
			json_set_string(item, keys[column], query_text(query, column));
	}
	return item;
}

int webhook_describe(Db *db, const char *id, Json *list, Error *error)
{
	static const char *const keys[] = { "id",	   "url",	  "events",	 "sandbox_id",	  "tenant",
					    "#created_ms", "#timeout_ms", "#backoff_ms", "#retry_for_ms", "#queue_max",
					    "state",	   "fault",	  "#pending",	 "#failed",	  NULL };
	_cleanup_query_ Query query =
		db_query(db,
			 "SELECT id, url, names, sandbox, tenant, created, timeout, backoff, retry_for, queue_max,"
			 " CASE WHEN disabled THEN 'disabled' WHEN failures THEN 'failing' ELSE 'active' END, fault,"
			 " (SELECT count(*) FROM webhook_deliveries WHERE webhook = w.id AND state = 'pending'),"
			 " (SELECT count(*) FROM webhook_deliveries WHERE webhook = w.id AND state = 'failed')"
			 " FROM webhooks w WHERE ?1 IS NULL OR id = ?1 ORDER BY created, rowid",
			 DB_VALUES(DB_TEXT(id)));

	while (query_next(&query)) {
		_cleanup_(strlist_clear) StringList names = { 0 };
		Json *item = json_append(list, describe_row(&query, keys));

		split_names(query_text(&query, 2), &names);
		json_set(item, "events", json_new_strings(&names));
		json_set_boolean(item, "encrypted", text_after(query_text(&query, 1), "https://"));
	}
	return query_check(&query, error);
}

static int list_interested(Db *db, const char *tenant, const Json *event, StringList *ids, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db,
			 "SELECT id, names FROM webhooks WHERE NOT disabled AND coalesce(sandbox, ?1) = ?1"
			 " AND coalesce(tenant, ?2) = ?2",
			 DB_VALUES(DB_TEXT(json_get_string(event, "sandbox_id")), DB_TEXT(tenant)));

	while (query_next(&query)) {
		_cleanup_(strlist_clear) StringList names = { 0 };

		split_names(query_text(&query, 1), &names);
		if (event_names_match(&names, json_get_string(event, "name")))
			strlist_add(ids, query_text(&query, 0));
	}
	return query_check(&query, error);
}

int outbox_add(Db *db, const char *id, const char *tenant, const Json *event, Error *error)
{
	_cleanup_(strlist_clear) StringList webhooks = { 0 };

	if (list_interested(db, tenant, event, &webhooks, error) < 0)
		return -1;
	_cleanup_free_ char *body = webhooks.count > 0 ? message_body(event, tenant) : NULL;
	ARRAY_FOREACH(webhook, &webhooks)
		if (db_run(db,
			   "INSERT OR IGNORE INTO webhook_deliveries (webhook, id, name, state, queued, body)"
			   " VALUES (?, ?, ?, 'pending', ?, ?)",
			   DB_VALUES(DB_TEXT(*webhook), DB_TEXT(id), DB_TEXT(json_get_string(event, "name")),
				     DB_INT(wall_ms()), DB_TEXT(body)),
			   error) < 0)
			return -1;
	return 0;
}

int outbox_list_owed(Db *db, StringList *ids, Error *error)
{
	return db_get_strings(db,
			      "SELECT id FROM webhooks w WHERE EXISTS"
			      " (SELECT 1 FROM webhook_deliveries WHERE webhook = w.id AND state = 'pending')",
			      NULL, ids, error);
}

/* The deliveries of the webhook ?1 in the state ?2, but for the latest ?3. */
#define SURPLUS                                                                                                      \
	" WHERE webhook = ?1 AND state = ?2 AND serial <= (SELECT serial FROM webhook_deliveries WHERE webhook = ?1" \
	" AND state = ?2 ORDER BY serial DESC LIMIT 1 OFFSET ?3)"

static int forget_oldest(Db *db, const char *webhook, const char *state, int64_t kept, Error *error)
{
	return db_run(db, "DELETE FROM webhook_deliveries" SURPLUS,
		      DB_VALUES(DB_TEXT(webhook), DB_TEXT(state), DB_INT(kept)), error);
}

static int trim(Db *db, const char *id, Error *error)
{
	_cleanup_webhook_ Webhook webhook = { 0 };
	int64_t given_up;

	if (webhook_load(db, id, &webhook, error) < 0 ||
	    db_run(db, "UPDATE webhook_deliveries SET state = 'failed', fault = 'the queue was full'" SURPLUS,
		   DB_VALUES(DB_TEXT(id), DB_TEXT("pending"), DB_INT(webhook.queue_max)), error) < 0 ||
	    db_get_int(db, "SELECT changes()", NULL, &given_up, error) < 0)
		return -1;
	return given_up > 0 ? forget_oldest(db, id, "failed", FAILED_KEPT, error) : 0;
}

int outbox_trim(Db *db, Error *error)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };

	if (outbox_list_owed(db, &ids, error) < 0)
		return -1;
	ARRAY_FOREACH(id, &ids)
		if (trim(db, *id, error) < 0)
			return -1;
	return 0;
}

int outbox_next(Db *db, const Webhook *webhook, Outgoing *delivery, int64_t *due_ms, Error *error)
{
	int64_t now_ms = wall_ms();
	_cleanup_query_ Query query =
		db_query(db,
			 "SELECT serial, id, body, attempts FROM webhook_deliveries WHERE webhook = ?"
			 " AND state = 'pending' AND due <= ? ORDER BY serial LIMIT 1",
			 DB_VALUES(DB_TEXT(webhook->id), DB_INT(now_ms)));

	if (webhook->paused_ms <= now_ms && query_next(&query))
		*delivery = (Outgoing){ query_int(&query, 0), xstrdup(query_text(&query, 1)),
					xstrdup(query_text(&query, 2)), query_int(&query, 3) };
	if (query_check(&query, error) < 0)
		return -1;
	if (delivery->id)
		return 0;
	return db_get_int(db,
			  "SELECT max(min(due), ?, 1) FROM webhook_deliveries WHERE webhook = ? AND state = 'pending'",
			  DB_VALUES(DB_INT(webhook->paused_ms), DB_TEXT(webhook->id)), due_ms, error);
}

/* Where the receiver itself is in trouble, this failure stands for all the others that are too old. */
static int give_up(Db *db, const Webhook *webhook, const Outgoing *delivery, const Attempt *attempt, Error *error)
{
	int64_t limit_ms = attempt->disables ? INT64_MAX : wall_ms() - webhook->retry_for_ms;

	if (db_run(db,
		   "UPDATE webhook_deliveries SET state = 'failed', fault = ?1 WHERE webhook = ?2 AND state = 'pending'"
		   " AND serial BETWEEN ?3 AND ?4 AND queued <= ?5",
		   DB_VALUES(DB_TEXT(attempt->fault), DB_TEXT(webhook->id),
			     DB_INT(attempt->paused_ms || attempt->disables ? 0 : delivery->serial),
			     DB_INT(attempt->paused_ms || attempt->disables ? INT64_MAX : delivery->serial),
			     DB_INT(limit_ms)),
		   error) < 0)
		return -1;
	return forget_oldest(db, webhook->id, "failed", FAILED_KEPT, error);
}

/* A power cut may take this back, and the delivery is then made again. */
int outbox_settle(Db *db, const Webhook *webhook, const Outgoing *delivery, const Attempt *attempt, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, db, COMMIT_ATOMIC, error) < 0 ||
	    db_run(db,
		   "UPDATE webhook_deliveries SET state = CASE WHEN ?1 IS NULL THEN 'delivered' ELSE state END,"
		   " fault = ?1, status = nullif(?2, 0), due = ?3, attempted = ?4, attempts = attempts + 1"
		   " WHERE serial = ?5",
		   DB_VALUES(DB_TEXT(attempt->fault), DB_INT(attempt->status), DB_INT(attempt->retry_ms),
			     DB_INT(wall_ms()), DB_INT(delivery->serial)),
		   error) < 0 ||
	    db_run(db,
		   "UPDATE webhooks SET failures = CASE WHEN ?1 IS NULL THEN 0 ELSE failures + 1 END, fault = ?1,"
		   " paused = ?2, disabled = ?3 WHERE id = ?4",
		   DB_VALUES(DB_TEXT(attempt->fault), DB_INT(attempt->paused_ms), DB_INT(attempt->disables),
			     DB_TEXT(webhook->id)),
		   error) < 0 ||
	    (attempt->fault ? give_up(db, webhook, delivery, attempt, error)
			    : forget_oldest(db, webhook->id, "delivered", DELIVERED_KEPT, error)) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

#define REQUEUE \
	"UPDATE webhook_deliveries SET state = 'pending', queued = ?1, due = 0, attempts = 0 WHERE webhook = ?2 AND "

/* @id is NULL for all that were not delivered. Adds to *@count. */
static int requeue(Db *db, const char *webhook, const char *id, int64_t *count, Error *error)
{
	int64_t changed;

	if (db_run(db, id ? REQUEUE "id = ?3" : REQUEUE "state != ?3",
		   DB_VALUES(DB_INT(wall_ms()), DB_TEXT(webhook), DB_TEXT(id ?: "delivered")), error) < 0 ||
	    db_get_int(db, "SELECT changes()", NULL, &changed, error) < 0)
		return -1;
	*count += changed;
	if (changed > 0 || !id)
		return 0;
	error_set(error, ERROR_NOT_FOUND, "%s has no delivery '%.100s'", webhook, id);
	return error_hint(error, "'ephrun webhook log %s' lists them", webhook);
}

int outbox_requeue(Db *db, const char *webhook, const StringList *deliveries, int64_t *count, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	*count = 0;
	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    (deliveries->count == 0 && requeue(db, webhook, NULL, count, error) < 0))
		return -1;
	ARRAY_FOREACH(id, deliveries)
		if (requeue(db, webhook, *id, count, error) < 0)
			return -1;
	if (db_run(db, "UPDATE webhooks SET failures = 0, paused = 0, disabled = 0, fault = NULL WHERE id = ?",
		   DB_VALUES(DB_TEXT(webhook)), error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

#define CHOSEN " FROM webhook_deliveries WHERE webhook = ?1 AND coalesce(?2, state) = state"

int outbox_describe(Db *db, const char *webhook, const char *state, int64_t count, Json *result, Error *error)
{
	static const char *const keys[] = { "id",	  "event",     "state",
					    "#queued_ms", "#attempts", "#attempted_ms",
					    "#status",	  "fault",     "#next_attempt_ms",
					    NULL };
	Json *list = json_set(result, "deliveries", json_new(JSON_ARRAY));
	_cleanup_query_ Query query = db_query(
		db,
		"SELECT id, name, state, queued, attempts, attempted, status, fault, CASE WHEN state = 'pending'"
		" THEN max(due, queued, (SELECT paused FROM webhooks WHERE id = ?1)) END"
		" FROM (SELECT *" CHOSEN " ORDER BY serial DESC LIMIT ?3) ORDER BY serial",
		DB_VALUES(DB_TEXT(webhook), DB_TEXT(state), DB_INT(count)));
	int64_t total;

	while (query_next(&query))
		json_append(list, describe_row(&query, keys));
	if (query_check(&query, error) < 0 ||
	    db_get_int(db, "SELECT count(*)" CHOSEN, DB_VALUES(DB_TEXT(webhook), DB_TEXT(state)), &total, error) < 0)
		return -1;
	json_set_integer(result, "omitted", total - (int64_t)json_count(list));
	return 0;
}
