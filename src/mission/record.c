#include "src/mission/record.h"

#include "src/supervisor/manage/confine.h"

extern const char mission_schema[];
const char mission_schema[] =
	"CREATE TABLE missions (id TEXT NOT NULL UNIQUE, sandbox TEXT NOT NULL, checkout TEXT NOT NULL,"
	" agent TEXT NOT NULL, title TEXT NOT NULL, project TEXT, track TEXT, arguments TEXT NOT NULL,"
	" sealed BLOB NOT NULL, created INTEGER NOT NULL, updated INTEGER NOT NULL, made_by TEXT NOT NULL UNIQUE,"
	" key TEXT, status INTEGER NOT NULL, reason TEXT, detail TEXT, hint TEXT, stop TEXT, step INTEGER,"
	" turn INTEGER, losses INTEGER, session TEXT, workspace INTEGER, command INTEGER, operation TEXT,"
	" conversation TEXT, log_offset INTEGER, events_size INTEGER, said TEXT, question TEXT, fault TEXT,"
	" concluded INTEGER, revision INTEGER, refusal TEXT, unfinished INTEGER);"
	"CREATE INDEX missions_by_status ON missions (status);"
	"CREATE INDEX missions_by_project ON missions (project);"
	"CREATE UNIQUE INDEX missions_by_key ON missions (sandbox, key) WHERE key IS NOT NULL;"
	/* `turn` is null while a message waits. */
	"CREATE TABLE mission_messages (mission TEXT NOT NULL, text TEXT NOT NULL, operation TEXT NOT NULL UNIQUE,"
	" turn INTEGER);"
	"CREATE INDEX mission_messages_by_turn ON mission_messages (mission, turn);";

static const char *const status_names[MISSION_STATUS_COUNT] = {
	[MISSION_PENDING] = "pending",	   [MISSION_ACTIVE] = "active", [MISSION_NEEDS_YOU] = "needs_you",
	[MISSION_COMPLETED] = "completed", [MISSION_FAILED] = "failed", [MISSION_INTERRUPTED] = "interrupted",
};

const char *mission_status_name(MissionStatus status)
{
	return status_names[status < MISSION_STATUS_COUNT ? status : MISSION_FAILED];
}

bool mission_awaits_verdict(const Mission *mission)
{
	return mission->status == MISSION_COMPLETED
		       ? text_equal(mission->reason, "review")
		       : mission->status == MISSION_NEEDS_YOU && !text_equal(mission->reason, "question");
}

void progress_clear(Progress *progress)
{
	free(progress->session);
	free(progress->operation);
	free(progress->conversation);
	free(progress->said);
	free(progress->question);
	free(progress->fault);
	free(progress->refusal);
	*progress = (Progress){ 0 };
}

void mission_clear(Mission *mission)
{
	char *const texts[] = { mission->id,	 mission->sandbox_id, mission->checkout, mission->agent,
				mission->title,	 mission->project,    mission->track,	 mission->reason,
				mission->detail, mission->hint,	      mission->stop };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
	json_free(mission->order);
	buffer_clear(&mission->sealed);
	progress_clear(&mission->progress);
	*mission = (Mission){ 0 };
}

void mission_add_terms(const Mission *mission, Terms *terms)
{
	terms_from_json(json_get(mission->order, "granted_terms"), terms);
	terms_from_json(mission->order, terms);
}

static char *copy_text(const Query *query, int column)
{
	return xstrdup_or_null(query_text(query, column));
}

static Progress read_progress(const Query *query, int first)
{
	return (Progress){
		.step = (Step)query_int(query, first),
		.turn = query_int(query, first + 1),
		.losses = query_int(query, first + 2),
		.session = copy_text(query, first + 3),
		.workspace = query_int(query, first + 4),
		.command = query_int(query, first + 5),
		.operation = copy_text(query, first + 6),
		.conversation = copy_text(query, first + 7),
		.log_offset = query_int(query, first + 8),
		.events_size = query_int(query, first + 9),
		.said = copy_text(query, first + 10),
		.question = copy_text(query, first + 11),
		.fault = copy_text(query, first + 12),
		.concluded = query_int(query, first + 13),
		.revision = query_int(query, first + 14),
		.refusal = copy_text(query, first + 15),
		.unfinished = query_int(query, first + 16),
	};
}

static int not_found(const char *id, Error *error)
{
	error_set(error, ERROR_NOT_FOUND, "there is no mission '%.100s'", id);
	return error_hint(error, "'ephrun mission ls' lists them");
}

static int read_mission(Db *db, const char *id, Mission *mission, Error *error)
{
	_cleanup_query_ Query query = db_query(
		db,
		"SELECT id, sandbox, checkout, agent, title, project, track, arguments, sealed, created, updated,"
		" status, reason, detail, hint, stop, step, turn, losses, session, workspace, command, operation,"
		" conversation, log_offset, events_size, said, question, fault, concluded, revision, refusal,"
		" unfinished FROM missions WHERE id = ?",
		DB_VALUES(DB_TEXT(id)));

	if (!query_next(&query))
		return query_check(&query, error) < 0 ? -1 : not_found(id, error);
	const char *arguments = query_text(&query, 7);
	const Reader sealed = query_bytes(&query, 8);
	_cleanup_mission_ Mission found = {
		.id = copy_text(&query, 0),
		.sandbox_id = copy_text(&query, 1),
		.checkout = copy_text(&query, 2),
		.agent = copy_text(&query, 3),
		.title = copy_text(&query, 4),
		.project = copy_text(&query, 5),
		.track = copy_text(&query, 6),
		.order = json_parse(arguments, strlen(arguments), error),
		.created_ms = query_int(&query, 9),
		.updated_ms = query_int(&query, 10),
		.status = (MissionStatus)query_int(&query, 11),
		.reason = copy_text(&query, 12),
		.detail = copy_text(&query, 13),
		.hint = copy_text(&query, 14),
		.stop = copy_text(&query, 15),
		.progress = read_progress(&query, 16),
	};
	if (!found.order)
		return error_context(error, "cannot read the mission %s", id);
	buffer_append(&found.sealed, sealed.data, sealed.size);
	*mission = TAKE_STRUCT(found);
	return 0;
}

int mission_load(Db *db, const char *id, Mission *mission, Error *error)
{
	Mission found;

	if (read_mission(db, id, &found, error) < 0)
		return -1;
	/* Only now, since @id may be the former one's. */
	mission_clear(mission);
	*mission = found;
	return 0;
}

Missions *mission_load_for(Request *request, Mission *mission, Error *error)
{
	const char *id = json_get_string(request->params, "mission_id");

	if (!missions_exist(request->supervisor)) {
		not_found(id, error);
		return NULL;
	}
	Missions *missions = missions_open(request->supervisor, error);
	if (!missions || mission_load(missions->db, id, mission, error) < 0)
		return NULL;
	if (confine_record(request, mission->sandbox_id, mission->checkout, error) == 0)
		return missions;
	if (error->code == ERROR_NOT_FOUND)
		not_found(id, error);
	return NULL;
}

int mission_list(Db *db, const MissionFilter *filter, StringList *ids, Error *error)
{
	int64_t status = 0;
	int64_t end = INT64_MAX;

	while (status < MISSION_STATUS_COUNT && !text_equal(status_names[status], filter->status))
		status++;
	if (filter->older_than && db_get_int(db, "SELECT coalesce(max(rowid), 0) FROM missions WHERE id = ?",
					     DB_VALUES(DB_TEXT(filter->older_than)), &end, error) < 0)
		return -1;
	if (end == 0)
		return not_found(filter->older_than, error);
	const DbValue *values = DB_VALUES(DB_TEXT(filter->project), DB_TEXT(filter->track), DB_INT(status), DB_INT(end),
					  DB_INT(filter->limit ?: -1));

	/* Each of the three uses an index of its own. */
	if (filter->status)
		return db_get_strings(db,
				      "SELECT id FROM missions WHERE status = ?3 AND (?1 IS NULL OR project = ?1)"
				      " AND (?2 IS NULL OR track = ?2) AND rowid < ?4 ORDER BY rowid DESC LIMIT ?5",
				      values, ids, error);
	if (filter->project)
		return db_get_strings(db,
				      "SELECT id FROM missions WHERE project = ?1 AND (?2 IS NULL OR track = ?2)"
				      " AND rowid < ?4 ORDER BY rowid DESC LIMIT ?5",
				      values, ids, error);
	return db_get_strings(db, "SELECT id FROM missions WHERE rowid < ?4 ORDER BY rowid DESC LIMIT ?5", values, ids,
			      error);
}

int mission_list_last_ended(Db *db, int64_t count, StringList *ids, Error *error)
{
	return db_get_strings(db,
			      "SELECT id FROM (SELECT id, updated FROM missions WHERE status NOT IN (?, ?)"
			      " ORDER BY updated DESC LIMIT ?) ORDER BY updated",
			      DB_VALUES(DB_INT(MISSION_PENDING), DB_INT(MISSION_ACTIVE), DB_INT(count)), ids, error);
}

int mission_list_awaiting_verdict(Db *db, StringList *ids, Error *error)
{
	return db_get_strings(db,
			      "SELECT id FROM missions WHERE (status = ? AND reason = 'review') OR (status = ? AND "
			      "reason != 'question')",
			      DB_VALUES(DB_INT(MISSION_COMPLETED), DB_INT(MISSION_NEEDS_YOU)), ids, error);
}

void attempt_list_clear(AttemptList *attempts)
{
	ARRAY_FOREACH(attempt, attempts) {
		free(attempt->id);
		free(attempt->track);
		free(attempt->session);
	}
	free(attempts->items);
	*attempts = (AttemptList){ 0 };
}

int mission_list_attempts(Db *db, const char *project, AttemptList *attempts, Error *error)
{
	_cleanup_query_ Query query = db_query(
		db,
		"SELECT id, track, session, workspace, status, reason FROM missions WHERE project = ? ORDER BY rowid",
		DB_VALUES(DB_TEXT(project)));

	while (query_next(&query))
		*ARRAY_PUSH(attempts) = (Attempt){
			.id = copy_text(&query, 0),
			.track = copy_text(&query, 1),
			.session = copy_text(&query, 2),
			.workspace = query_int(&query, 3),
			.status = (MissionStatus)query_int(&query, 4),
			.left_for_review = text_equal(query_text(&query, 5), "review"),
		};
	return query_check(&query, error);
}

int mission_find_made(Db *db, const char *sandbox_id, const char *operation, const char *key, char **id, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db, "SELECT id FROM missions WHERE made_by = ? OR (sandbox = ? AND key = ?)",
			 DB_VALUES(DB_TEXT(operation), DB_TEXT(sandbox_id), DB_TEXT(key)));

	*id = query_next(&query) ? copy_text(&query, 0) : NULL;
	return query_check(&query, error);
}

int mission_insert(Db *db, const Mission *mission, const char *operation, const char *key, Error *error)
{
	_cleanup_(buffer_clear) Buffer arguments = { 0 };

	json_write(&arguments, mission->order);
	return db_run(db,
		      "INSERT INTO missions (id, sandbox, checkout, agent, title, project, track, arguments, sealed,"
		      " created, updated, made_by, key, status, session)"
		      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      DB_VALUES(DB_TEXT(mission->id), DB_TEXT(mission->sandbox_id), DB_TEXT(mission->checkout),
				DB_TEXT(mission->agent), DB_TEXT(mission->title), DB_TEXT(mission->project),
				DB_TEXT(mission->track), DB_TEXT(arguments.data), DB_BLOB(&mission->sealed),
				DB_INT(mission->created_ms), DB_INT(mission->created_ms), DB_TEXT(operation),
				DB_TEXT(key), DB_INT(mission->status), DB_TEXT(mission->progress.session)),
		      error);
}

int mission_save_order(Db *db, const Mission *mission, Error *error)
{
	_cleanup_(buffer_clear) Buffer arguments = { 0 };

	json_write(&arguments, mission->order);
	return db_run(db, "UPDATE missions SET arguments = ? WHERE id = ?",
		      DB_VALUES(DB_TEXT(arguments.data), DB_TEXT(mission->id)), error);
}

int mission_save_progress(Db *db, const Mission *mission, Error *error)
{
	const Progress *progress = &mission->progress;

	return db_run(db,
		      "UPDATE missions SET updated = ?, step = ?, turn = ?, losses = ?, session = ?, workspace = ?,"
		      " command = ?, operation = ?, conversation = ?, log_offset = ?, events_size = ?, said = ?,"
		      " question = ?, fault = ?, concluded = ?, revision = ?, refusal = ?, unfinished = ? WHERE id = ?",
		      DB_VALUES(DB_INT(wall_ms()), DB_INT(progress->step), DB_INT(progress->turn),
				DB_INT(progress->losses), DB_TEXT(progress->session), DB_INT(progress->workspace),
				DB_INT(progress->command), DB_TEXT(progress->operation),
				DB_TEXT(progress->conversation), DB_INT(progress->log_offset),
				DB_INT(progress->events_size), DB_TEXT(progress->said), DB_TEXT(progress->question),
				DB_TEXT(progress->fault), DB_INT(progress->concluded), DB_INT(progress->revision),
				DB_TEXT(progress->refusal), DB_INT(progress->unfinished), DB_TEXT(mission->id)),
		      error);
}

int mission_save_status(Db *db, const Mission *mission, Error *error)
{
	return db_run(db,
		      "UPDATE missions SET updated = ?, status = ?, reason = ?, detail = ?, hint = ?, stop = NULL"
		      " WHERE id = ?",
		      DB_VALUES(DB_INT(wall_ms()), DB_INT(mission->status), DB_TEXT(mission->reason),
				DB_TEXT(mission->detail), DB_TEXT(mission->hint), DB_TEXT(mission->id)),
		      error);
}

int mission_order_stop(Db *db, const char *id, const char *reason, Error *error)
{
	return db_run(db, "UPDATE missions SET stop = ? WHERE id = ? AND stop IS NULL",
		      DB_VALUES(DB_TEXT(reason), DB_TEXT(id)), error);
}

int mission_link(Db *db, const char *id, const char *project, const char *track, Error *error)
{
	return db_run(db, "UPDATE missions SET project = ?, track = ? WHERE id = ?",
		      DB_VALUES(DB_TEXT(project), DB_TEXT(track), DB_TEXT(id)), error);
}

int mission_delete(Db *db, const char *id, Error *error)
{
	if (db_run(db, "DELETE FROM mission_messages WHERE mission = ?", DB_VALUES(DB_TEXT(id)), error) < 0)
		return -1;
	return db_run(db, "DELETE FROM missions WHERE id = ?", DB_VALUES(DB_TEXT(id)), error);
}

int mission_add_message(Db *db, const char *id, const char *text, const char *operation, Error *error)
{
	return db_run(db, "INSERT INTO mission_messages VALUES (?, ?, ?, NULL)",
		      DB_VALUES(DB_TEXT(id), DB_TEXT(text), DB_TEXT(operation)), error);
}

int mission_count_messages_of(Db *db, const char *operation, int64_t *count, Error *error)
{
	return db_get_int(db, "SELECT count(*) FROM mission_messages WHERE operation = ?",
			  DB_VALUES(DB_TEXT(operation)), count, error);
}

int mission_count_messages_waiting(Db *db, const char *id, int64_t *count, Error *error)
{
	return db_get_int(db, "SELECT count(*) FROM mission_messages WHERE mission = ? AND turn IS NULL",
			  DB_VALUES(DB_TEXT(id)), count, error);
}

int mission_take_message(Db *db, const char *id, int64_t turn, Error *error)
{
	return db_run(db,
		      "UPDATE mission_messages SET turn = ? WHERE rowid ="
		      " (SELECT min(rowid) FROM mission_messages WHERE mission = ? AND turn IS NULL)",
		      DB_VALUES(DB_INT(turn), DB_TEXT(id)), error);
}

char *mission_get_message(Db *db, const char *id, int64_t turn, bool *own, Error *error)
{
	_cleanup_query_ Query query = db_query(
		db,
		"SELECT text, turn FROM mission_messages WHERE mission = ? AND turn <= ? ORDER BY turn DESC LIMIT 1",
		DB_VALUES(DB_TEXT(id), DB_INT(turn)));

	if (query_next(&query)) {
		*own = query_int(&query, 1) == turn;
		return copy_text(&query, 0);
	}
	if (query_check(&query, error) == 0)
		error_set(error, ERROR_FAILED, "the prompt of %s is missing from its record", id);
	return NULL;
}
