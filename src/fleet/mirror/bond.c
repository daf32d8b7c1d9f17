#include "src/fleet/mirror/bond.h"

#include <stdio.h>

#include "src/base/file.h"

static const char schema[] =
	"CREATE TABLE IF NOT EXISTS bonds (key TEXT PRIMARY KEY, node TEXT NOT NULL, workspace INTEGER NOT NULL,"
	" created INTEGER NOT NULL, state INTEGER NOT NULL, agreed TEXT NOT NULL, picture TEXT NOT NULL,"
	" epoch INTEGER NOT NULL, misses INTEGER NOT NULL, UNIQUE (workspace, created, key))";

static int has_table(const Stack *stack, Error *error)
{
	int64_t count;

	return db_get_int(stack->db, "SELECT count(*) FROM sqlite_master WHERE name = 'bonds'", NULL, &count, error) < 0
		       ? -1
		       : count > 0;
}

static int load(const Stack *stack, const char *sql, const DbValue *values, Bond *bond, Error *error)
{
	int exists = has_table(stack, error);

	if (exists <= 0)
		return exists;
	_cleanup_query_ Query query = db_query(stack->db, sql, values);
	if (!query_next(&query))
		return query_check(&query, error);
	*bond = (Bond){
		.workspace = query_int(&query, 2),
		.created_ms = query_int(&query, 3),
		.state = (BondState)query_int(&query, 4),
		.agreed = layers_parse(query_text(&query, 5)),
		.epoch = query_int(&query, 7),
		.has_misses = query_int(&query, 8),
	};
	snprintf(bond->key.text, sizeof(bond->key.text), "%s", query_text(&query, 0));
	snprintf(bond->node, sizeof(bond->node), "%s", query_text(&query, 1));
	snprintf(bond->picture.text, sizeof(bond->picture.text), "%s", query_text(&query, 6));
	return 1;
}

int bond_load(const Stack *stack, int64_t workspace, int64_t created_ms, Bond *bond, Error *error)
{
	return load(stack, "SELECT * FROM bonds WHERE workspace = ? AND created = ? AND state != ?",
		    DB_VALUES(DB_INT(workspace), DB_INT(created_ms), DB_INT(BOND_UNWANTED)), bond, error);
}

int bond_load_key(const Stack *stack, const char *key, Bond *bond, Error *error)
{
	return load(stack, "SELECT * FROM bonds WHERE key = ?", DB_VALUES(DB_TEXT(key)), bond, error);
}

int bond_list_keys(const Stack *stack, const char *node, StringList *keys, Error *error)
{
	int exists = has_table(stack, error);

	return exists <= 0 ? exists
			   : db_get_strings(stack->db, "SELECT key FROM bonds WHERE node = coalesce(?, node)",
					    DB_VALUES(DB_TEXT(node)), keys, error);
}

int bond_list_due(const Stack *stack, StringList *keys, Error *error)
{
	static const char sql[] = "SELECT key FROM bonds WHERE state = ? OR NOT EXISTS (SELECT 1 FROM workspaces"
				  " WHERE id = bonds.workspace AND created = bonds.created AND closed_as = 0)";
	int exists = has_table(stack, error);

	return exists <= 0 ? exists : db_get_strings(stack->db, sql, DB_VALUES(DB_INT(BOND_UNWANTED)), keys, error);
}

int bond_save(const Stack *stack, const Bond *bond, Error *error)
{
	_cleanup_free_ char *agreed = layers_format(&bond->agreed);

	if (db_run(stack->db, schema, NULL, error) < 0)
		return -1;
	return db_run(stack->db, "INSERT OR REPLACE INTO bonds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      DB_VALUES(DB_TEXT(bond->key.text), DB_TEXT(bond->node), DB_INT(bond->workspace),
				DB_INT(bond->created_ms), DB_INT(bond->state), DB_TEXT(agreed),
				DB_TEXT(bond->picture.text), DB_INT(bond->epoch), DB_INT(bond->has_misses)),
		      error);
}

int bond_forget(const Stack *stack, const Bond *bond, Error *error)
{
	return db_run(stack->db, "DELETE FROM bonds WHERE key = ?", DB_VALUES(DB_TEXT(bond->key.text)), error);
}

int record_of(Session *session, Record *record, Error *error)
{
	*record = (Record){ .sandbox = session->sandbox, .workspace = &session->workspace };
	int found =
		bond_load(session->sandbox->stack, session->id, session->workspace.created_ms, &record->bond, error);

	return found <= 0 ? found : record->bond.state == BOND_OPEN;
}

Json *record_params(const Record *record)
{
	Json *params = json_new(JSON_OBJECT);
	Json *twin = json_set(params, "twin", json_new(JSON_OBJECT));

	json_set_string(twin, "sandbox", record->sandbox->id);
	json_set_string(twin, "key", record->bond.key.text);
	return params;
}

int record_commit(Record *record, const Workspace *next, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	const Stack *stack = record->sandbox->stack;

	if (transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
	    workspace_save(stack, next, error) < 0 || bond_save(stack, &record->bond, error) < 0 ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	*record->workspace = *next;
	sandbox_want_tidy(record->sandbox, TIDY_FLUSH | TIDY_COLLECT);
	return 0;
}

bool record_twin_is_gone(const Record *record, const Error *error)
{
	_cleanup_json_ Json *params = record_params(record);
	const LinkCall call = { record->bond.node, "mirror.find", params, .timeout_ms = MINUTE_MS };
	Error unknown;
	_cleanup_json_ Json *answer =
		error->code == ERROR_NOT_FOUND ? link_call(record->sandbox->supervisor, &call, NULL, &unknown) : NULL;

	return json_get_boolean(answer, "gone");
}

static bool is_overdue(void *exchange)
{
	return monotonic_ms() > ((const Exchange *)exchange)->deadline_ms;
}

int exchange_begin(Exchange *exchange, const Record *record, const char *method, const Json *params, Error *error)
{
	const LinkCall call = { .node = record->bond.node,
				.method = method,
				.params = params,
				.stream = LINK_BULK,
				.is_abandoned = is_overdue,
				.context = exchange };

	exchange->pending = link_begin(record->sandbox->supervisor, &call, error);
	if (!exchange->pending)
		return -1;
	exchange->wire.fd = link_take_stream(exchange->pending);
	return 0;
}

Json *exchange_finish(Exchange *exchange, int result, Error *error)
{
	if (result < 0 && !exchange->wire.broken)
		return NULL;
	exchange->deadline_ms = monotonic_ms() + ANSWER_MAX_MS;
	Json *answer = link_finish(exchange->pending, NULL, error);
	if (!answer && is_overdue(exchange))
		error_set(error, ERROR_UNAVAILABLE, "the other node gave no answer once the files had travelled");
	if (result == 0)
		return answer;
	json_free(answer);
	return NULL;
}

void exchange_clear(Exchange *exchange)
{
	if (!exchange->pending)
		return;
	close_fd(&exchange->wire.fd);
	wire_clear(&exchange->wire);
	link_pending_free(exchange->pending);
}
