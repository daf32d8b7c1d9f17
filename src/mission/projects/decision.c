#include "src/mission/projects/decision.h"

#include "src/mission/projects/project.h"
#include "src/mission/projects/room.h"

#define OPEN_MAX 200
#define ANSWERED_KEPT 2000
#define TEXT_MAX 2000
#define KIND_MAX 64

extern const char decision_schema[];
const char decision_schema[] =
	/* `time` grows with `number`, so that it too names one. */
	"CREATE TABLE project_decisions (project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,"
	" number INTEGER NOT NULL, time INTEGER NOT NULL, question TEXT NOT NULL, rationale TEXT, kind TEXT,"
	" answer TEXT, answered INTEGER, made_by TEXT NOT NULL UNIQUE, PRIMARY KEY (project, number));";

#define AT "strftime('%Y-%m-%dT%H:%M:%S', time / 1000, 'unixepoch') || printf('.%03dZ', time % 1000)"
#define SELECT_DECISIONS                                                                   \
	"SELECT CAST(number AS TEXT), " AT ", question, rationale, kind, answer, answered" \
	" FROM project_decisions WHERE project = ?1"

static Json *describe_row(const Query *query)
{
	static const char *const names[] = { "id", "at", "question", "rationale", "kind", "answer" };
	Json *json = json_new(JSON_OBJECT);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!query_is_null(query, (int)i))
			json_set_string(json, names[i], query_text(query, (int)i));
	json_set_string(json, "status", json_get(json, "answer") ? "answered" : "open");
	if (json_get(json, "answer"))
		json_set_integer(json, "answered_ms", query_int(query, ARRAY_SIZE(names)));
	return json;
}

/* By its id or its time, or else by the call that made it. */
static Json *find(Db *db, const char *slug, const char *name, const char *operation, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db, SELECT_DECISIONS " AND (CAST(number AS TEXT) = ?2 OR " AT " = ?2 OR made_by = ?3)",
			 DB_VALUES(DB_TEXT(slug), DB_TEXT(name), DB_TEXT(operation)));

	if (query_next(&query))
		return describe_row(&query);
	if (query_check(&query, error) == 0) {
		error_set(error, ERROR_NOT_FOUND, "the project %s has no decision '%.100s'", slug, name ?: "");
		error_hint(error, "'ephrun project decisions %s' lists them", slug);
	}
	return NULL;
}

static int check_words(const char *what, const char *text, Error *error)
{
	if (text && !text[strspn(text, " \t\r\n")])
		return error_set(error, ERROR_USAGE, "%s cannot be empty", what);
	return project_check_text(what, text, TEXT_MAX, error);
}

static int check_new(Db *db, const char *slug, const Decision *decision, Error *error)
{
	int64_t open;

	if (check_words("a question", decision->question, error) < 0 ||
	    check_words("an answer", decision->answer, error) < 0 ||
	    project_check_text("a rationale", decision->rationale, TEXT_MAX, error) < 0 ||
	    project_check_text("a kind", decision->kind, KIND_MAX, error) < 0 ||
	    decision_count_open(db, slug, &open, error) < 0)
		return -1;
	if (decision->answer || open < OPEN_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "%s has %d open decisions, which is the most", slug, OPEN_MAX);
	return error_hint(error, "answer some: ephrun project decisions %s --status open", slug);
}

/* The newest is never among those that go, so no number is used twice. */
static int forget_oldest(Db *db, const char *slug, Error *error)
{
	return db_run(db,
		      "DELETE FROM project_decisions WHERE rowid IN (SELECT rowid FROM project_decisions"
		      " WHERE project = ? AND answer IS NOT NULL ORDER BY number DESC LIMIT -1 OFFSET ?)",
		      DB_VALUES(DB_TEXT(slug), DB_INT(ANSWERED_KEPT)), error);
}

Json *decision_add(Db *db, const char *slug, const Decision *decision, const char *operation, Error *error)
{
	Json *earlier = find(db, slug, NULL, operation, error);

	if (earlier || error->code != ERROR_NOT_FOUND)
		return earlier;
	if (check_new(db, slug, decision, error) < 0 ||
	    db_run(db,
		   "INSERT INTO project_decisions SELECT ?1, coalesce(max(number), 0) + 1,"
		   " max(coalesce(max(time), 0) + 1, ?2), ?3, ?4, ?5, ?6, iif(?6 IS NULL, NULL, ?2), ?7"
		   " FROM project_decisions WHERE project = ?1",
		   DB_VALUES(DB_TEXT(slug), DB_INT(wall_ms()), DB_TEXT(decision->question),
			     DB_TEXT(decision->rationale), DB_TEXT(decision->kind), DB_TEXT(decision->answer),
			     DB_TEXT(operation)),
		   error) < 0 ||
	    forget_oldest(db, slug, error) < 0)
		return NULL;
	return find(db, slug, NULL, operation, error);
}

Json *decision_answer(Db *db, const char *slug, const char *name, const char *answer, Error *error)
{
	_cleanup_json_ Json *decision = find(db, slug, name, NULL, error);
	const char *given = json_get_string(decision, "answer");
	const char *id = json_get_string(decision, "id");

	if (!decision || check_words("an answer", answer, error) < 0)
		return NULL;
	if (text_equal(given, answer))
		return TAKE_POINTER(decision);
	if (given) {
		error_set(error, ERROR_EXISTS, "decision %s of %s has its answer: %.200s", id, slug, given);
		error_hint(error, "to change course, record another with 'ephrun project decide %s'", slug);
		return NULL;
	}
	if (db_run(db, "UPDATE project_decisions SET answer = ?, answered = ? WHERE project = ? AND number = ?",
		   DB_VALUES(DB_TEXT(answer), DB_INT(wall_ms()), DB_TEXT(slug), DB_TEXT(id)), error) < 0)
		return NULL;
	return find(db, slug, id, NULL, error);
}

int decision_list(Db *db, const char *slug, DecisionFilter filter, int64_t before, size_t *room, Json *list,
		  Error *error)
{
	_cleanup_query_ Query query =
		db_query(db, SELECT_DECISIONS " AND number < ?2 AND iif(answer IS NULL, ?3, ?4) ORDER BY number DESC",
			 DB_VALUES(DB_TEXT(slug), DB_INT(before ?: INT64_MAX), DB_INT(filter != DECISIONS_ANSWERED),
				   DB_INT(filter != DECISIONS_OPEN)));

	while (query_next(&query))
		if (!room_append(room, list, describe_row(&query)))
			return 1;
	return query_check(&query, error);
}

int decision_count_open(Db *db, const char *slug, int64_t *count, Error *error)
{
	return db_get_int(db, "SELECT count(*) FROM project_decisions WHERE project = ? AND answer IS NULL",
			  DB_VALUES(DB_TEXT(slug)), count, error);
}
