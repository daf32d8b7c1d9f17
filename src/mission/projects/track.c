#include "src/mission/projects/track.h"

extern const char track_schema[];
const char track_schema[] =
	/* `depends_on` has spaces between its keys. `noted` is the last revision whose publish made it due. */
	"CREATE TABLE project_tracks (id INTEGER PRIMARY KEY AUTOINCREMENT,"
	" project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE, key TEXT NOT NULL, title TEXT NOT NULL,"
	" command TEXT NOT NULL, terms TEXT NOT NULL, prompt TEXT NOT NULL, criteria TEXT NOT NULL,"
	" depends_on TEXT NOT NULL, edition INTEGER NOT NULL, asked INTEGER NOT NULL DEFAULT 0,"
	" served INTEGER NOT NULL DEFAULT 0, served_time INTEGER NOT NULL DEFAULT 0, noted INTEGER NOT NULL DEFAULT 0,"
	" problem TEXT NOT NULL DEFAULT '', by_controller INTEGER NOT NULL, UNIQUE (project, key));"
	"CREATE INDEX project_tracks_due ON project_tracks (project) WHERE asked > served;"
	"CREATE TABLE project_receipts (id INTEGER PRIMARY KEY,"
	" track INTEGER NOT NULL REFERENCES project_tracks ON DELETE CASCADE, edition INTEGER NOT NULL,"
	" revision INTEGER NOT NULL, passed INTEGER NOT NULL, exit_code INTEGER NOT NULL, timed_out INTEGER NOT NULL,"
	" time INTEGER NOT NULL, duration INTEGER NOT NULL, command TEXT NOT NULL, output BLOB NOT NULL);"
	"CREATE INDEX project_receipts_by_track ON project_receipts (track);";

#define SELECT_TRACKS                                                                                           \
	"SELECT id, key, title, command, terms, prompt, criteria, depends_on, edition, asked, served, problem," \
	" (SELECT passed AND edition = t.edition FROM project_receipts WHERE track = t.id"                      \
	" ORDER BY id DESC LIMIT 1), by_controller FROM project_tracks AS t WHERE project = ?"

void track_clear(Track *track)
{
	char *const texts[] = { track->key,    track->title,	track->command, track->terms,
				track->prompt, track->criteria, track->problem };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
	strlist_clear(&track->depends_on);
	*track = (Track){ 0 };
}

void track_list_clear(TrackList *tracks)
{
	ARRAY_FOREACH(track, tracks)
		track_clear(track);
	free(tracks->items);
	*tracks = (TrackList){ 0 };
}

Track *track_list_find(const TrackList *tracks, const char *key)
{
	ARRAY_FOREACH(track, tracks)
		if (text_equal(track->key, key))
			return track;
	return NULL;
}

int track_not_found(const char *slug, const char *key, Error *error)
{
	error_set(error, ERROR_NOT_FOUND, "the project %s has no track '%.100s'", slug, key);
	return error_hint(error, "'ephrun project tasks %s' lists them, and 'ephrun project plan %s' adds one", slug,
			  slug);
}

/* 1 if there was another row. */
static int read_next(Query *query, Track *track, Error *error)
{
	if (!query_next(query))
		return query_check(query, error);
	*track = (Track){
		.id = query_int(query, 0),
		.key = xstrdup(query_text(query, 1)),
		.title = xstrdup(query_text(query, 2)),
		.command = xstrdup(query_text(query, 3)),
		.terms = xstrdup(query_text(query, 4)),
		.prompt = xstrdup(query_text(query, 5)),
		.criteria = xstrdup(query_text(query, 6)),
		.edition = query_int(query, 8),
		.asked = query_int(query, 9),
		.served = query_int(query, 10),
		.problem = xstrdup(query_text(query, 11)),
		.satisfied = query_int(query, 12),
		.by_controller = query_int(query, 13),
	};
	_cleanup_free_ char *keys = xstrdup(query_text(query, 7));
	for (char *rest = keys, *key; (key = strsep(&rest, " "));)
		if (*key)
			strlist_add(&track->depends_on, key);
	return 1;
}

int track_load(Db *db, const char *slug, const char *key, Track *track, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db, SELECT_TRACKS " AND key = ?", DB_VALUES(DB_TEXT(slug), DB_TEXT(key)));
	int found = read_next(&query, track, error);

	return found == 0 ? track_not_found(slug, key, error) : MIN(found, 0);
}

int track_load_all(Db *db, const char *slug, TrackList *tracks, Error *error)
{
	_cleanup_query_ Query query = db_query(db, SELECT_TRACKS " ORDER BY id", DB_VALUES(DB_TEXT(slug)));
	Track track;
	int found;

	while ((found = read_next(&query, &track, error)) > 0)
		*ARRAY_PUSH(tracks) = track;
	return found;
}

int track_save(Db *db, const char *slug, const Track *track, Error *error)
{
	_cleanup_free_ char *keys = strlist_join(&track->depends_on, " ");

	/* One that has lost its command is no longer due. */
	return db_run(
		db,
		"INSERT INTO project_tracks (project, key, title, command, terms, prompt, criteria, depends_on,"
		" edition, by_controller) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
		" ON CONFLICT (project, key) DO UPDATE SET by_controller = ?10,"
		" title = ?3, command = ?4, terms = ?5, prompt = ?6, criteria = ?7, depends_on = ?8, edition = ?9,"
		" problem = iif(edition = ?9, problem, ''), served = iif(?4 = '', asked, served)",
		DB_VALUES(DB_TEXT(slug), DB_TEXT(track->key), DB_TEXT(track->title), DB_TEXT(track->command),
			  DB_TEXT(track->terms), DB_TEXT(track->prompt), DB_TEXT(track->criteria), DB_TEXT(keys),
			  DB_INT(track->edition), DB_INT(track->by_controller)),
		error);
}

int track_delete(Db *db, const Track *track, Error *error)
{
	return db_run(db, "DELETE FROM project_tracks WHERE id = ?", DB_VALUES(DB_INT(track->id)), error);
}

int track_ask(Db *db, const char *slug, const char *key, Error *error)
{
	return db_run(db,
		      "UPDATE project_tracks SET asked = asked + 1"
		      " WHERE project = ?1 AND (?2 IS NULL OR key = ?2) AND command != ''",
		      DB_VALUES(DB_TEXT(slug), DB_TEXT(key)), error);
}

int track_note_publish(Db *db, const char *slug, const char *key, Revision revision, Error *error)
{
	return db_run(db,
		      "UPDATE project_tracks SET asked = asked + (command != ''), noted = ?3"
		      " WHERE project = ?1 AND key = ?2 AND noted < ?3",
		      DB_VALUES(DB_TEXT(slug), DB_TEXT(key), DB_INT(revision)), error);
}

int track_list_due_projects(Db *db, StringList *slugs, Error *error)
{
	return db_get_strings(db,
			      "SELECT project FROM project_tracks WHERE asked > served GROUP BY project"
			      " ORDER BY min(served_time)",
			      NULL, slugs, error);
}

int track_load_due(Db *db, const char *slug, Track *track, Error *error)
{
	_cleanup_query_ Query query = db_query(db, SELECT_TRACKS " AND asked > served ORDER BY served_time, id LIMIT 1",
					       DB_VALUES(DB_TEXT(slug)));

	return read_next(&query, track, error);
}

int track_is_current(Db *db, const Track *track, Error *error)
{
	int64_t count;

	if (db_get_int(db, "SELECT count(*) FROM project_tracks WHERE id = ? AND edition = ?",
		       DB_VALUES(DB_INT(track->id), DB_INT(track->edition)), &count, error) < 0)
		return -1;
	return count > 0;
}

void receipt_clear(Receipt *receipt)
{
	buffer_clear(&receipt->output);
}

static int add_receipt(Db *db, const Track *track, const Receipt *receipt, Error *error)
{
	if (db_run(db, "INSERT INTO project_receipts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		   DB_VALUES(DB_INT(track->id), DB_INT(track->edition), DB_INT(receipt->revision),
			     DB_INT(receipt_passed(receipt)), DB_INT(receipt->exit_code), DB_INT(receipt->timed_out),
			     DB_INT(receipt->time_ms), DB_INT(receipt->duration_ms), DB_TEXT(track->command),
			     DB_BLOB(&receipt->output)),
		   error) < 0)
		return -1;
	return db_run(db,
		      "DELETE FROM project_receipts WHERE id IN"
		      " (SELECT id FROM project_receipts WHERE track = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
		      DB_VALUES(DB_INT(track->id), DB_INT(RECEIPTS_KEPT)), error);
}

int track_settle(Db *db, const Track *track, const Receipt *receipt, const char *problem, Error *error)
{
	if (receipt && add_receipt(db, track, receipt, error) < 0)
		return -1;
	return db_run(
		db, "UPDATE project_tracks SET served = ?, served_time = ?, problem = ? WHERE id = ?",
		DB_VALUES(DB_INT(track->asked), DB_INT(wall_ms()), DB_TEXT(receipt ? "" : problem), DB_INT(track->id)),
		error);
}

int track_describe_receipts(Db *db, const Track *track, bool full, Json *receipts, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db,
			 "SELECT edition, revision, passed, exit_code, timed_out, time, duration, command, output"
			 " FROM project_receipts WHERE track = ?1 AND (?2 OR edition = ?3)"
			 " ORDER BY id DESC LIMIT iif(?2, -1, 1)",
			 DB_VALUES(DB_INT(track->id), DB_INT(full), DB_INT(track->edition)));

	while (query_next(&query)) {
		Json *item = json_append(receipts, json_new(JSON_OBJECT));

		json_set_integer(item, "revision", query_int(&query, 1));
		json_set_boolean(item, "passed", query_int(&query, 2));
		json_set_integer(item, "exit_code", query_int(&query, 3));
		json_set_boolean(item, "timed_out", query_int(&query, 4));
		json_set_integer(item, "time_ms", query_int(&query, 5));
		json_set_integer(item, "duration_ms", query_int(&query, 6));
		json_set_boolean(item, "void", query_int(&query, 0) != track->edition);
		if (!full)
			continue;
		json_set_string(item, "command", query_text(&query, 7));
		const Reader output = query_bytes(&query, 8);
		json_set(item, "output", json_new_bytes(output.data ?: "", output.size));
	}
	return query_check(&query, error);
}
