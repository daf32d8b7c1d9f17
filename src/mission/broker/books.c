#include "src/mission/broker/books.h"

#include "src/base/path.h"
#include "src/mission/broker/protocol.h"

/* A deferred request that is answered has the answer as its parcel, and no charter. */
static const char schema[] =
	"CREATE TABLE spending (kind INTEGER NOT NULL, name TEXT NOT NULL, requests INTEGER NOT NULL,"
	"  input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, usd_micros INTEGER NOT NULL,"
	"  PRIMARY KEY (kind, name)) WITHOUT ROWID;"
	"CREATE TABLE spending_notes (id INTEGER PRIMARY KEY, mission TEXT NOT NULL, project TEXT,"
	"  input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, usd_micros INTEGER NOT NULL);"
	"CREATE TABLE reasoning_marks (id INTEGER PRIMARY KEY, mark INTEGER NOT NULL UNIQUE, provider TEXT NOT NULL);"
	"CREATE TABLE deferred_requests (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, mission TEXT NOT NULL,"
	"  model TEXT NOT NULL, created_ms INTEGER NOT NULL, due_ms INTEGER NOT NULL, answered INTEGER NOT NULL,"
	"  charter TEXT NOT NULL, parcel BLOB NOT NULL);";

Db *books_open(const char *directory, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, BROKER_DATABASE);

	return db_open(path, (const char *const[]){ schema, NULL }, error);
}

bool budget_is_spent(const Budget *budget, const Spend *spend)
{
	return (budget->tokens && spend->input_tokens + spend->output_tokens >= budget->tokens) ||
	       (budget->usd_millis && spend->usd_micros / 1000 >= budget->usd_millis);
}

int books_spend(Db *db, AccountKind kind, const char *name, Spend *spend, Error *error)
{
	_cleanup_query_ Query query = db_query(
		db,
		"SELECT requests, input_tokens, output_tokens, usd_micros FROM spending WHERE kind = ? AND name = ?",
		DB_VALUES(DB_INT(kind), DB_TEXT(name)));

	*spend = (Spend){ 0 };
	if (query_next(&query))
		*spend = (Spend){ query_int(&query, 0), query_int(&query, 1), query_int(&query, 2),
				  query_int(&query, 3) };
	return query_check(&query, error);
}

int books_forget(Db *db, AccountKind kind, const char *name, Error *error)
{
	if (kind == ACCOUNT_MISSION &&
	    db_run(db, "DELETE FROM deferred_requests WHERE mission = ?", DB_VALUES(DB_TEXT(name)), error) < 0)
		return -1;
	return db_run(db, "DELETE FROM spending WHERE kind = ? AND name = ?", DB_VALUES(DB_INT(kind), DB_TEXT(name)),
		      error);
}

int books_note(Db *db, Charge *charge, Error *error)
{
	const Spend *spend = &charge->spend;
	_cleanup_query_ Query query = db_query(
		db, "REPLACE INTO spending_notes VALUES (nullif(?, 0), ?, ?, ?, ?, ?) RETURNING id",
		DB_VALUES(DB_INT(charge->note), DB_TEXT(charge->mission), DB_TEXT(charge->project),
			  DB_INT(spend->input_tokens), DB_INT(spend->output_tokens), DB_INT(spend->usd_micros)));
	int64_t id = 0;

	while (query_next(&query))
		id = query_int(&query, 0);
	if (query_check(&query, error) < 0)
		return -1;
	charge->note = id;
	return 0;
}

static int add(Db *db, AccountKind kind, const char *name, const Spend *spend, Error *error)
{
	if (!name)
		return 0;
	return db_run(db,
		      "INSERT INTO spending VALUES (?1, ?2, 1, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET"
		      "  requests = requests + 1, input_tokens = input_tokens + ?3, output_tokens = output_tokens + ?4,"
		      "  usd_micros = usd_micros + ?5",
		      DB_VALUES(DB_INT(kind), DB_TEXT(name), DB_INT(spend->input_tokens), DB_INT(spend->output_tokens),
				DB_INT(spend->usd_micros)),
		      error);
}

int books_charge(Db *db, const Charge *charge, Error *error)
{
	if (add(db, ACCOUNT_MISSION, charge->mission, &charge->spend, error) < 0 ||
	    add(db, ACCOUNT_PROJECT, charge->project, &charge->spend, error) < 0)
		return -1;
	return db_run(db, "DELETE FROM spending_notes WHERE id = ?", DB_VALUES(DB_INT(charge->note)), error);
}

static int add_notes(Db *db, Error *error)
{
	_cleanup_query_ Query query = db_query(
		db, "SELECT mission, project, input_tokens, output_tokens, usd_micros FROM spending_notes", NULL);

	while (query_next(&query)) {
		const Spend spend = { 1, query_int(&query, 2), query_int(&query, 3), query_int(&query, 4) };

		if (add(db, ACCOUNT_MISSION, query_text(&query, 0), &spend, error) < 0 ||
		    add(db, ACCOUNT_PROJECT, query_text(&query, 1), &spend, error) < 0)
			return -1;
	}
	return query_check(&query, error);
}

int books_charge_notes(Db *db, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, db, COMMIT_ATOMIC, error) < 0 || add_notes(db, error) < 0 ||
	    db_run(db, "DELETE FROM spending_notes", NULL, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

int books_add_mark(Db *db, uint64_t mark, const char *provider, Error *error)
{
	if (db_run(db, "REPLACE INTO reasoning_marks (mark, provider) VALUES (?, ?)",
		   DB_VALUES(DB_INT(mark), DB_TEXT(provider)), error) < 0)
		return -1;
	return db_run(db, "DELETE FROM reasoning_marks WHERE id <= last_insert_rowid() - ?",
		      DB_VALUES(DB_INT(MARKS_MAX)), error);
}

int books_find_mark(Db *db, uint64_t mark, char **provider, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db, "SELECT provider FROM reasoning_marks WHERE mark = ?", DB_VALUES(DB_INT(mark)));

	*provider = query_next(&query) ? xstrdup(query_text(&query, 0)) : NULL;
	return query_check(&query, error);
}

static void read_parcel(const Query *query, Buffer *parcel)
{
	Reader bytes = query_bytes(query, 0);

	buffer_append(parcel, bytes.data, bytes.size);
}

/* Answers that were kept for a repeat give way to a request that waits, the oldest first. */
static int make_room(Db *db, const char *mission, size_t size, Error *error)
{
	for (;;) {
		int64_t fits;
		int64_t dropped;

		if (db_get_int(db,
			       "SELECT count(*) < ? AND total(length(parcel)) <= ? AND"
			       "  total(mission = ? AND NOT answered) < ? FROM deferred_requests",
			       DB_VALUES(DB_INT(DEFERRED_MAX), DB_INT(DEFERRED_BYTES_MAX - size), DB_TEXT(mission),
					 DB_INT(DEFERRED_EACH_MAX)),
			       &fits, error) < 0)
			return -1;
		if (fits)
			return 0;
		if (db_get_int(db,
			       "DELETE FROM deferred_requests WHERE id ="
			       "  (SELECT min(id) FROM deferred_requests WHERE answered) RETURNING id",
			       NULL, &dropped, error) < 0)
			return -1;
		if (!dropped)
			return error_set(error, ERROR_LIMIT, "the queue of deferred requests is full");
	}
}

int books_defer(Db *db, const char *digest, const Json *order, const char *model, const Buffer *request, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	const char *mission = json_get_string(order, "mission");

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 || books_drop_waiting(db, NULL, error) < 0 ||
	    make_room(db, mission, request->size, error) < 0 ||
	    db_run(db, "REPLACE INTO deferred_requests VALUES (NULL, ?1, ?2, ?3, ?4, ?4, 0, ?5, ?6)",
		   DB_VALUES(DB_TEXT(digest), DB_TEXT(mission), DB_TEXT(model), DB_INT(wall_ms()),
			     DB_TEXT(json_get_string(order, "charter")), DB_BLOB(request)),
		   error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

int books_postpone(Db *db, const char *digest, int64_t due_ms, Error *error)
{
	return db_run(db, "UPDATE deferred_requests SET due_ms = ? WHERE digest = ?",
		      DB_VALUES(DB_INT(due_ms), DB_TEXT(digest)), error);
}

int books_answer(Db *db, const char *digest, const Buffer *answer, Error *error)
{
	if (db_run(db, "UPDATE deferred_requests SET answered = 1, parcel = ?, charter = '' WHERE digest = ?",
		   DB_VALUES(DB_BLOB(answer), DB_TEXT(digest)), error) < 0)
		return -1;
	return db_run(db,
		      "DELETE FROM deferred_requests WHERE id IN (SELECT id FROM (SELECT id, answered,"
		      "  total(length(parcel)) OVER (ORDER BY answered, id DESC) AS so_far FROM deferred_requests)"
		      "  WHERE answered AND so_far > ?)",
		      DB_VALUES(DB_INT(DEFERRED_BYTES_MAX)), error);
}

int books_drop(Db *db, const char *digest, Error *error)
{
	return db_run(db, "DELETE FROM deferred_requests WHERE digest = ?", DB_VALUES(DB_TEXT(digest)), error);
}

int books_drop_waiting(Db *db, const char *mission, Error *error)
{
	return db_run(db,
		      "DELETE FROM deferred_requests WHERE (mission = ? AND NOT answered) OR"
		      "  iif(answered, due_ms, created_ms) < ?",
		      DB_VALUES(DB_TEXT(mission), DB_INT(wall_ms() - DEFERRED_KEPT_MS)), error);
}

int books_find_answer(Db *db, const char *digest, Buffer *answer, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db, "SELECT parcel FROM deferred_requests WHERE digest = ? AND answered AND due_ms >= ?",
			 DB_VALUES(DB_TEXT(digest), DB_INT(wall_ms() - DEFERRED_KEPT_MS)));

	if (!query_next(&query))
		return query_check(&query, error);
	read_parcel(&query, answer);
	return 1;
}

int books_list_waiting(Db *db, const char *mission, StringList *digests, Error *error)
{
	return db_get_strings(db, "SELECT digest FROM deferred_requests WHERE mission = ? AND NOT answered ORDER BY id",
			      DB_VALUES(DB_TEXT(mission)), digests, error);
}

int books_load_request(Db *db, const char *digest, Buffer *request, int64_t *created_ms, int64_t *due_ms, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db, "SELECT parcel, created_ms, due_ms FROM deferred_requests WHERE digest = ?",
			 DB_VALUES(DB_TEXT(digest)));

	if (!query_next(&query))
		return query_check(&query, error) < 0 ? -1
						      : error_set(error, ERROR_NOT_FOUND, "a deferred request is gone");
	read_parcel(&query, request);
	*created_ms = query_int(&query, 1);
	*due_ms = query_int(&query, 2);
	return 0;
}

int books_list_charters(Db *db, StringList *charters, Error *error)
{
	return db_get_strings(db, "SELECT charter, max(id) FROM deferred_requests WHERE NOT answered GROUP BY mission",
			      NULL, charters, error);
}

int books_describe_queue(Db *db, Json *queue, Error *error)
{
	_cleanup_query_ Query query = db_query(
		db, "SELECT mission, model, answered, created_ms, due_ms FROM deferred_requests ORDER BY id", NULL);

	while (query_next(&query)) {
		Json *item = json_append(queue, json_new(JSON_OBJECT));

		json_set_string(item, "mission_id", query_text(&query, 0));
		json_set_string(item, "model", query_text(&query, 1));
		json_set_string(item, "state", query_int(&query, 2) ? "answered" : "waiting");
		json_set_integer(item, "created_ms", query_int(&query, 3));
		json_set_integer(item, "due_ms", query_int(&query, 4));
	}
	return query_check(&query, error);
}
