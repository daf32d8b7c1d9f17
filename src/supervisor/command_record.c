#include "src/supervisor/command_record.h"

#include <inttypes.h>
#include <stdio.h>

#include "overlay/events.h"
#include "src/base/clock.h"

#define COMMANDS_KEPT 100

const char command_schema[] =
	"CREATE TABLE commands (workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,"
	" number INTEGER NOT NULL, argv TEXT NOT NULL, terminal INTEGER NOT NULL, afterwards INTEGER NOT NULL,"
	" operation TEXT NOT NULL, started INTEGER NOT NULL, ended INTEGER, exit_code INTEGER, signal INTEGER,"
	" timed_out INTEGER, outcome TEXT, shown INTEGER, limits_hit INTEGER,"
	" PRIMARY KEY (workspace, number)) WITHOUT ROWID;";

int command_record_start(Db *db, int64_t workspace, const CommandRecord *record, const Json *argv, bool terminal,
			 Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_write(&text, argv);
	return db_run(db, "INSERT INTO commands VALUES (?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, NULL, NULL, 0, 0)",
		      DB_VALUES(DB_INT(workspace), DB_INT(record->number), DB_TEXT(text.data), DB_INT(terminal),
				DB_INT(record->afterwards), DB_TEXT(record->operation_id.text), DB_INT(wall_ms())),
		      error);
}

static int write_end(Db *db, int64_t workspace, const CommandEnd *end, const char *outcome, Error *error)
{
	return db_run(db,
		      "UPDATE commands SET ended = ?, exit_code = ?, signal = ?, timed_out = ?, limits_hit = ?,"
		      " outcome = coalesce(?, outcome) WHERE workspace = ? AND number = ?",
		      DB_VALUES(DB_INT(end->ended_ms), DB_INT(end->exit_code), DB_INT(end->signal),
				DB_INT(end->timed_out), DB_INT(end->limits_hit), DB_TEXT(outcome), DB_INT(workspace),
				DB_INT(end->number)),
		      error);
}

int command_record_end(Db *db, int64_t workspace, const CommandEnd *end, Error *error)
{
	return write_end(db, workspace, end, NULL, error);
}

int command_record_settle(Db *db, int64_t workspace, const CommandEnd *end, const Json *outcome, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_write(&text, outcome);
	return write_end(db, workspace, end, text.data, error);
}

int command_record_disown(const Stack *stack, int64_t workspace, CommandRecord *record, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
	    db_run(stack->db, "UPDATE commands SET operation = '' WHERE workspace = ? AND number = ?",
		   DB_VALUES(DB_INT(workspace), DB_INT(record->number)), error) < 0 ||
	    events_disown(stack, record->operation_id.text, "command.started", error) < 0 ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	record->operation_id = (ShortText){ 0 };
	return 0;
}

int command_record_forget(Db *db, int64_t workspace, uint32_t number, Error *error)
{
	return db_run(db, "DELETE FROM commands WHERE workspace = ? AND number = ?",
		      DB_VALUES(DB_INT(workspace), DB_INT(number)), error);
}

int command_record_get_shown(Db *db, int64_t workspace, uint32_t number, uint64_t *bytes, Error *error)
{
	int64_t shown;
	int result = db_get_int(db, "SELECT shown FROM commands WHERE workspace = ? AND number = ?",
				DB_VALUES(DB_INT(workspace), DB_INT(number)), &shown, error);

	*bytes = (uint64_t)shown;
	return result;
}

int command_record_set_shown(Db *db, int64_t workspace, uint32_t number, uint64_t bytes, Error *error)
{
	return db_run(db, "UPDATE commands SET shown = max(shown, ?) WHERE workspace = ? AND number = ?",
		      DB_VALUES(DB_INT(bytes), DB_INT(workspace), DB_INT(number)), error);
}

int command_record_last(Db *db, int64_t workspace, uint32_t *number, Error *error)
{
	int64_t last;
	int result = db_get_int(db, "SELECT max(number) FROM commands WHERE workspace = ?",
				DB_VALUES(DB_INT(workspace)), &last, error);

	*number = (uint32_t)last;
	return result;
}

int command_record_list_unsettled(Db *db, int64_t workspace, CommandRecordList *records, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db,
			 "SELECT number, afterwards, operation, ended, exit_code, signal, timed_out, limits_hit"
			 " FROM commands WHERE workspace = ? AND outcome IS NULL",
			 DB_VALUES(DB_INT(workspace)));

	while (query_next(&query)) {
		CommandRecord *record = ARRAY_PUSH(records);

		record->number = (uint32_t)query_int(&query, 0);
		record->afterwards = (unsigned)query_int(&query, 1);
		snprintf(record->operation_id.text, sizeof(record->operation_id.text), "%s", query_text(&query, 2));
		record->ended = !query_is_null(&query, 3);
		record->end = (CommandEnd){
			.number = record->number,
			.ended_ms = query_int(&query, 3),
			.exit_code = (int)query_int(&query, 4),
			.signal = (int)query_int(&query, 5),
			.timed_out = query_int(&query, 6),
			.limits_hit = (uint32_t)query_int(&query, 7),
		};
	}
	return query_check(&query, error);
}

int command_record_list_unsettled_sessions(Db *db, StringList *ids, Error *error)
{
	return db_get_strings(db, "SELECT DISTINCT workspace FROM commands WHERE outcome IS NULL", NULL, ids, error);
}

int command_record_list_expired(Db *db, int64_t workspace, uint32_t last, StringList *numbers, Error *error)
{
	/* A command that ran for long is not old when it ends. */
	return db_get_strings(
		db,
		"SELECT number FROM commands WHERE workspace = ?1 AND number <= ?2 AND outcome IS NOT NULL AND"
		" ended <= (SELECT started FROM commands WHERE workspace = ?1 AND number > ?2 ORDER BY number LIMIT 1)",
		DB_VALUES(DB_INT(workspace), DB_INT((int64_t)last - COMMANDS_KEPT)), numbers, error);
}

int command_record_find_operation(Db *db, const char *operation_id, char **id, Error *error)
{
	_cleanup_query_ Query query = db_query(db,
					       "SELECT w.name || ':' || c.number FROM commands c JOIN workspaces w ON "
					       "w.id = c.workspace WHERE c.operation = ?",
					       DB_VALUES(DB_TEXT(operation_id)));

	*id = query_next(&query) ? xstrdup(query_text(&query, 0)) : NULL;
	return query_check(&query, error);
}

static Json *parse_column(const Query *query, int column)
{
	const char *text = query_text(query, column);
	Error ignored;

	return text ? json_parse(text, strlen(text), &ignored) : NULL;
}

static Json *describe_row(const Query *query, const char *session, bool with_outcome)
{
	_cleanup_free_ char *id = xasprintf("%s:%" PRId64, session, query_int(query, 0));
	_cleanup_json_ Json *outcome = with_outcome ? parse_column(query, 8) : NULL;
	Json *argv = parse_column(query, 1);
	Json *json = json_new(JSON_OBJECT);
	bool ended = !query_is_null(query, 4);

	json_set_string(json, "id", id);
	json_set_string(json, "session", session);
	json_set(json, "argv", argv ? argv : json_new(JSON_ARRAY));
	json_set_string(json, "state", ended ? "ended" : "running");
	json_set_boolean(json, "terminal", query_int(query, 2));
	json_set_integer(json, "started_ms", query_int(query, 3));
	if (ended)
		command_describe_end(json, &(CommandEnd){ .ended_ms = query_int(query, 4),
							  .exit_code = (int)query_int(query, 5),
							  .signal = (int)query_int(query, 6),
							  .timed_out = query_int(query, 7),
							  .limits_hit = (uint32_t)query_int(query, 9) });
	json_set_all(json, outcome);
	return json;
}

static const char *limit_name(Limit limit)
{
	static const char *const names[LIMIT_COUNT] = {
		[LIMIT_MEMORY] = "memory",
		[LIMIT_PIDS] = "pids",
		[LIMIT_DISK] = "disk",
		[LIMIT_TTL] = "ttl",
	};

	return names[limit];
}

void command_describe_limits(Json *json, uint32_t limits_hit)
{
	Json *hit = limits_hit ? json_set(json, "limits_hit", json_new(JSON_ARRAY)) : NULL;

	for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (limits_hit & LIMIT_BIT(limit))
			json_append(hit, json_new_string(limit_name(limit)));
}

void command_describe_end(Json *json, const CommandEnd *end)
{
	json_set_string(json, "state", "ended");
	json_set_integer(json, "ended_ms", end->ended_ms);
	json_set_integer(json, "exit_code", end->exit_code);
	if (end->signal)
		json_set_integer(json, "signal", end->signal);
	json_set_boolean(json, "timed_out", end->timed_out);
	command_describe_limits(json, end->limits_hit);
}

int command_record_describe(Db *db, int64_t workspace, const char *session, uint32_t number, bool outcome, Json *array,
			    Error *error)
{
	_cleanup_query_ Query query = db_query(
		db,
		"SELECT number, argv, terminal, started, ended, exit_code, signal, timed_out, outcome, limits_hit"
		" FROM commands WHERE workspace = ? AND number BETWEEN ? AND ? ORDER BY number",
		DB_VALUES(DB_INT(workspace), DB_INT(number), DB_INT(number ? number : UINT32_MAX)));

	while (query_next(&query))
		json_append(array, describe_row(&query, session, outcome));
	return query_check(&query, error);
}
