#include "src/supervisor/idempotency.h"

#include <stdio.h>

#include "src/base/clock.h"
#include "src/catalog/access.h"
#include "src/supervisor/lock.h"

#define KEY_MAX 256
#define KEYS_KEPT_MS (7 * DAY_MS)

const char idempotency_schema[] = "CREATE TABLE operations (key TEXT PRIMARY KEY, id TEXT NOT NULL,"
				  " digest INTEGER NOT NULL, time INTEGER NOT NULL, result TEXT,"
				  " name TEXT NOT NULL, ended INTEGER, failure TEXT);"
				  "CREATE INDEX operations_by_time ON operations (time);";

/* The keys of the calls in flight, in any sandbox. */
static struct {
	pthread_mutex_t lock;
	const KeyClaim **items;
	size_t count;
	size_t capacity;
} held = { .lock = PTHREAD_MUTEX_INITIALIZER };

static size_t find_held(const KeyClaim *claim)
{
	size_t i = 0;

	while (i < held.count && !(held.items[i]->db == claim->db && text_equal(held.items[i]->key, claim->key)))
		i++;
	return i;
}

static bool hold(const KeyClaim *claim)
{
	HOLD(&held.lock);

	if (find_held(claim) < held.count)
		return false;
	*ARRAY_PUSH(&held) = claim;
	return true;
}

/* Of what the caller asked for, and not of how it happened to be connected. */
static uint64_t digest_call(const Operation *operation, const Json *params)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	const Argument *argument;

	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++) {
		const Json *value = json_get(params, argument->name);

		if (!value || argument->form == FORM_IMPLIED || text_equal(argument->name, "sandbox_id"))
			continue;
		buffer_append_text(&text, argument->name);
		json_write(&text, value);
	}
	/* Global operations share one table of keys, and their relative paths start here. */
	const char *place = json_get_string(params, json_get(params, "directory") ? "directory" : "confined_to");
	if (operation->global && place)
		buffer_append_text(&text, place);
	return hash_text(hash_text(HASH_START, operation->name), buffer_text(&text));
}

/* 1 if the same call has been made before. */
static int find_earlier(KeyClaim *claim, uint64_t digest, ShortText *operation_id, Json **result, Error *error)
{
	_cleanup_query_ Query query = db_query(claim->db,
					       "SELECT id, digest, result, failure IS NULL OR failure LIKE "
					       "'{\"code\":\"cancelled\"%' FROM operations WHERE key = ?",
					       DB_VALUES(DB_TEXT(claim->key)));

	if (!query_next(&query))
		return query_check(&query, error);
	const char *text = query_text(&query, 2);
	if ((uint64_t)query_int(&query, 1) != digest) {
		if (!text)
			return 0;
		error_set(error, ERROR_USAGE, "the idempotency key '%s' was used for another call", claim->key);
		return error_hint(error, "repeat that call exactly, or use a new key");
	}
	snprintf(operation_id->text, sizeof(operation_id->text), "%s", query_text(&query, 0));
	claim->retry = true;
	claim->unanswered = query_int(&query, 3);
	return text && !(*result = json_parse(text, strlen(text), error)) ? -1 : 1;
}

static int record(KeyClaim *claim, Error *error)
{
	int result = db_run(claim->db, "INSERT OR REPLACE INTO operations VALUES (?, ?, ?, ?, NULL, ?, NULL, NULL)",
			    DB_VALUES(DB_TEXT(claim->key), DB_TEXT(claim->row.id.text), DB_INT(claim->row.digest),
				      DB_INT(wall_ms()), DB_TEXT(claim->row.operation)),
			    error);

	claim->unrecorded = result < 0;
	return result;
}

/* Global operations share one table, where a tenant must neither find another's key nor take it. */
static char *stored_key(const Operation *operation, const Json *params, const char *key)
{
	const char *tenant = access_tenant(json_get(params, ACCESS_ARGUMENT));

	return operation->global && tenant ? xasprintf("%s of the tenant %s", key, tenant) : xstrdup(key);
}

int idempotency_claim(KeyClaim *claim, Db *db, const Operation *operation, const Json *params, ShortText *operation_id,
		      Json **result, Error *error)
{
	const char *key = json_get_string(params, "idempotency_key");

	if (!key)
		return 0;
	if (!*key || strlen(key) > KEY_MAX)
		return error_set(error, ERROR_USAGE, "an idempotency key must have 1 to %d bytes", KEY_MAX);
	uint64_t digest = digest_call(operation, params);
	*claim = (KeyClaim){ .db = db, .key = stored_key(operation, params, key) };
	if (!hold(claim)) {
		replace_string(&claim->key, NULL);
		return KEY_IS_HELD;
	}
	int earlier = find_earlier(claim, digest, operation_id, result, error);
	if (earlier < 0 || *result)
		return earlier < 0 ? -1 : 0;
	if (earlier)
		return db_run(
			db, "UPDATE operations SET ended = NULL, failure = NULL WHERE key = ? AND failure IS NOT NULL",
			DB_VALUES(DB_TEXT(claim->key)), error);
	claim->row = (KeyRow){ .id = *operation_id, .digest = digest, .operation = operation->name };
	return record(claim, error);
}

void idempotency_release(KeyClaim *claim, bool succeeded, const Json *outcome)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Error ignored;

	if (!claim->key)
		return;
	while (succeeded && claim->unrecorded && record(claim, &ignored) < 0 &&
	       db_make_room(claim->db, RESERVE_TO_GET_OUT, &ignored))
		continue;
	/* If this cannot be stored, a retry is dealt with like one after a crash. */
	if (outcome) {
		json_write(&text, outcome);
		db_run(claim->db,
		       "UPDATE operations SET result = ?, failure = ?, ended = ? WHERE key = ? AND result IS NULL",
		       DB_VALUES(DB_TEXT(succeeded ? text.data : NULL), DB_TEXT(succeeded ? NULL : text.data),
				 DB_INT(wall_ms()), DB_TEXT(claim->key)),
		       &ignored);
	}
	HOLD(&held.lock);
	size_t index = find_held(claim);
	held.items[index] = held.items[--held.count];
	replace_string(&claim->key, NULL);
}

void keyed_call_clear(KeyedCall *call)
{
	free(call->id);
	free(call->operation);
	json_free(call->outcome);
}

static bool is_held(Db *db, const char *key)
{
	_cleanup_free_ char *copy = xstrdup(key);
	HOLD(&held.lock);

	return find_held(&(KeyClaim){ .db = db, .key = copy }) < held.count;
}

int idempotency_find(Db *db, const char *name, KeyedCall *call, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db,
			 "SELECT key, id, name, time, ended, result IS NOT NULL, coalesce(result, failure)"
			 " FROM operations WHERE key = ?1 OR id = ?1 ORDER BY key = ?1 DESC LIMIT 1",
			 DB_VALUES(DB_TEXT(name)));

	if (!query_next(&query))
		return query_check(&query, error);
	const char *text = query_text(&query, 6);
	*call = (KeyedCall){
		.id = xstrdup(query_text(&query, 1)),
		.operation = xstrdup(query_text(&query, 2)),
		.started_ms = query_int(&query, 3),
		.ended_ms = query_int(&query, 4),
		.succeeded = query_int(&query, 5),
		.held = is_held(db, query_text(&query, 0)),
	};
	return text && !(call->outcome = json_parse(text, strlen(text), error)) ? -1 : 1;
}

int idempotency_expire(Db *db, Error *error)
{
	return db_run(db, "DELETE FROM operations WHERE time < ?", DB_VALUES(DB_INT(wall_ms() - KEYS_KEPT_MS)), error);
}
