#include "src/mission/control/controller.h"

#include "src/mission/control/control.h"
#include "src/mission/events.h"
#include "src/mission/projects/project.h"

extern const char control_schema[];
const char control_schema[] =
	/* `missions` has spaces between its ids. */
	"CREATE TABLE project_controllers (project TEXT PRIMARY KEY NOT NULL REFERENCES projects ON DELETE CASCADE,"
	" every INTEGER NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL, paced INTEGER NOT NULL,"
	" failures INTEGER NOT NULL, wakes INTEGER NOT NULL, run TEXT UNIQUE, run_edition INTEGER NOT NULL,"
	" run_wakes INTEGER NOT NULL, run_sees INTEGER NOT NULL, timeout INTEGER NOT NULL, edition INTEGER NOT NULL,"
	" changed_by TEXT, seen INTEGER NOT NULL, runs INTEGER NOT NULL, ended INTEGER NOT NULL, missions TEXT,"
	" arguments TEXT, sealed BLOB);";

#define SELECT_TIMING "SELECT slug, mode, every, since, until, paced, failures, wakes, run"

void controller_clear(ProjectController *controller)
{
	free(controller->slug);
	free(controller->changed_by);
	free(controller->run.id);
	json_free(controller->order);
	buffer_clear(&controller->sealed);
	strlist_clear(&controller->missions);
	*controller = (ProjectController){ 0 };
}

static Timing read_timing(const Query *query)
{
	return (Timing){
		.every_ms = query_int(query, 2),
		.since_ms = query_int(query, 3),
		.until_ms = query_int(query, 4),
		.paced_ms = query_int(query, 5),
		.failures = query_int(query, 6),
		.wakes = (unsigned)query_int(query, 7),
	};
}

static int read_row(const Query *query, ProjectController *controller, Error *error)
{
	const char *arguments = query_text(query, 19);
	const Reader sealed = query_bytes(query, 20);
	_cleanup_free_ char *missions = xstrdup_or_null(query_text(query, 18));

	controller->slug = xstrdup(query_text(query, 0));
	controller->paused = query_int(query, 1) == PROJECT_PAUSED;
	controller->timing = read_timing(query);
	controller->run.id = xstrdup_or_null(query_text(query, 8));
	controller->run.edition = query_int(query, 9);
	controller->run.wakes = (unsigned)query_int(query, 10);
	controller->run.sees = query_int(query, 11);
	controller->timeout_ms = query_int(query, 12);
	controller->edition = query_int(query, 13);
	controller->changed_by = xstrdup_or_null(query_text(query, 14));
	controller->seen = query_int(query, 15);
	controller->runs = query_int(query, 16);
	controller->ended_ms = query_int(query, 17);
	for (char *rest = missions, *id; (id = strsep(&rest, " "));)
		if (*id)
			strlist_add(&controller->missions, id);
	if (!arguments)
		return 0;
	buffer_append(&controller->sealed, sealed.data, sealed.size);
	controller->order = json_parse(arguments, strlen(arguments), error);
	return controller->order ? 0 : error_context(error, "cannot read the controller of %s", controller->slug);
}

static int read_controller(Db *db, const char *slug, ProjectController *controller, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db,
			 SELECT_TIMING
			 ", run_edition, run_wakes, run_sees, timeout, edition, changed_by, project_controllers.seen,"
			 " runs, ended, missions, arguments, project_controllers.sealed"
			 " FROM projects LEFT JOIN project_controllers ON project = slug WHERE slug = ?",
			 DB_VALUES(DB_TEXT(slug)));

	if (query_next(&query))
		return read_row(&query, controller, error);
	return query_check(&query, error) < 0 ? -1
					      : error_set(error, ERROR_NOT_FOUND, "the project %s was deleted", slug);
}

int controller_load(Db *db, const char *slug, ProjectController *controller, Error *error)
{
	_cleanup_controller_ ProjectController found = { 0 };

	if (read_controller(db, slug, &found, error) < 0)
		return -1;
	/* Only now, since @slug may be the former one's. */
	controller_clear(controller);
	*controller = TAKE_STRUCT(found);
	return 0;
}

int controller_load_running(Db *db, const char *run, ProjectController *controller, Error *error)
{
	_cleanup_(strlist_clear) StringList slugs = { 0 };

	if (db_get_strings(db, "SELECT project FROM project_controllers WHERE run = ?", DB_VALUES(DB_TEXT(run)), &slugs,
			   error) < 0 ||
	    (slugs.count > 0 && controller_load(db, slugs.items[0], controller, error) < 0))
		return -1;
	if (slugs.count > 0 && text_equal(controller->run.id, run) && controller->run.edition == controller->edition)
		return 0;
	return error_set(error, ERROR_NOT_FOUND, "the controller was changed or removed");
}

int controller_save(Db *db, const ProjectController *controller, Error *error)
{
	_cleanup_(buffer_clear) Buffer arguments = { 0 };
	_cleanup_free_ char *missions = strlist_join(&controller->missions, " ");
	const Timing *timing = &controller->timing;

	if (controller->order)
		json_write(&arguments, controller->order);
	return db_run(db,
		      "INSERT OR REPLACE INTO project_controllers"
		      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      DB_VALUES(DB_TEXT(controller->slug), DB_INT(timing->every_ms), DB_INT(timing->since_ms),
				DB_INT(timing->until_ms), DB_INT(timing->paced_ms), DB_INT(timing->failures),
				DB_INT(timing->wakes), DB_TEXT(controller->run.id), DB_INT(controller->run.edition),
				DB_INT(controller->run.wakes), DB_INT(controller->run.sees),
				DB_INT(controller->timeout_ms), DB_INT(controller->edition),
				DB_TEXT(controller->changed_by), DB_INT(controller->seen), DB_INT(controller->runs),
				DB_INT(controller->ended_ms), DB_TEXT(missions), DB_TEXT(arguments.data),
				DB_BLOB(&controller->sealed)),
		      error);
}

int controller_wake(Db *db, const char *slug, Wake wake, bool hurries, Error *error)
{
	_cleanup_controller_ ProjectController controller = { 0 };

	if (controller_load(db, slug, &controller, error) < 0)
		return -1;
	if (!controller.order)
		return 0;
	controller.timing.wakes |= wake;
	if (hurries)
		timing_hurry(&controller.timing);
	return controller_save(db, &controller, error);
}

int controller_wait_until(Db *db, const char *slug, int64_t until_ms, Error *error)
{
	return db_run(db, "UPDATE project_controllers SET until = ? WHERE project = ? AND arguments IS NOT NULL",
		      DB_VALUES(DB_INT(until_ms), DB_TEXT(slug)), error);
}

int64_t controller_next(const ProjectController *controller, int64_t now_ms)
{
	return !controller->order || controller->paused || controller->run.id
		       ? NEVER
		       : timing_next(&controller->timing, now_ms);
}

int controller_list_due(Db *db, int64_t now_ms, StringList *slugs, int64_t *next_ms, Error *error)
{
	_cleanup_query_ Query query =
		db_query(db,
			 SELECT_TIMING " FROM project_controllers JOIN projects ON project = slug"
				       " WHERE run IS NOT NULL OR (mode != ? AND arguments IS NOT NULL) ORDER BY ended",
			 DB_VALUES(DB_INT(PROJECT_PAUSED)));

	*next_ms = NEVER;
	while (query_next(&query)) {
		const Timing timing = read_timing(&query);
		int64_t due_ms = query_is_null(&query, 8) ? timing_next(&timing, now_ms) : now_ms;

		if (due_ms == now_ms)
			strlist_add(slugs, query_text(&query, 0));
		else
			*next_ms = MIN(*next_ms, due_ms);
	}
	return query_check(&query, error);
}

int controller_find_mission(Db *db, const ProjectController *controller, char **id, Error *error)
{
	*id = NULL;
	return controller->run.id ? mission_find_made(db, NULL, controller->run.id, NULL, id, error) : 0;
}

int control_list_workers(Db *db, const char *slug, StringList *ids, Error *error)
{
	_cleanup_(strlist_clear) StringList active = { 0 };
	_cleanup_controller_ ProjectController controller = { 0 };
	_cleanup_free_ char *own = NULL;

	if (controller_load(db, slug, &controller, error) < 0 ||
	    controller_find_mission(db, &controller, &own, error) < 0 ||
	    mission_list(db, &(MissionFilter){ .project = slug, .status = "active" }, &active, error) < 0)
		return -1;
	ARRAY_FOREACH(id, &active)
		if (!text_equal(*id, own))
			strlist_add(ids, *id);
	return 0;
}

static const char *state_of(const ProjectController *controller, int64_t now_ms)
{
	if (controller->run.id)
		return "running";
	if (controller->paused)
		return "paused";
	return controller->timing.wakes || controller_next(controller, now_ms) == now_ms ? "due" : "idle";
}

static void describe_order(const Json *order, size_t text_max, Json *json)
{
	static const char *const texts[] = { "command", "agent", "model", "prompt" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		const char *text = json_get_string(order, texts[i]);
		_cleanup_free_ char *shown = text ? text_cut(text, text_max) : NULL;

		if (shown)
			json_set_string(json, texts[i], shown);
	}
	json_set(json, "terms", json_copy(json_get(order, "granted_terms")));
}

int control_describe(Db *db, const char *slug, size_t text_max, Json *json, Error *error)
{
	_cleanup_controller_ ProjectController controller = { 0 };
	_cleanup_free_ char *mission = NULL;
	int64_t now_ms = wall_ms();

	if (controller_load(db, slug, &controller, error) < 0 ||
	    controller_find_mission(db, &controller, &mission, error) < 0)
		return -1;
	if (!controller.order)
		return 0;
	Json *described = json_set(json, "controller", json_new(JSON_OBJECT));
	json_set_string(described, "state", state_of(&controller, now_ms));
	describe_order(controller.order, text_max, described);
	json_set_integer(described, "every_ms", controller.timing.every_ms);
	json_set_integer(described, "timeout_ms", controller.timeout_ms);
	json_set_integer(described, "runs", controller.runs);
	json_set_integer(described, "failures", controller.timing.failures);
	if (controller.ended_ms)
		json_set_integer(described, "ended_ms", controller.ended_ms);
	if (controller_next(&controller, now_ms) != NEVER)
		json_set_integer(described, "next_ms", controller_next(&controller, now_ms));
	if (mission || controller.missions.count > 0)
		json_set_string(described, "mission_id",
				mission ?: controller.missions.items[controller.missions.count - 1]);
	return 0;
}
