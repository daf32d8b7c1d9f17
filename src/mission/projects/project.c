#include "src/mission/projects/project.h"

#include <ctype.h>

#include "src/mission/control/control.h"
#include "src/mission/schedule.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/manage/confine.h"
#include "src/supervisor/recovery.h"

#define NAME_LENGTH_MAX 64

extern const char project_schema[];
const char project_schema[] =
	/* `repositories` has spaces between its items. */
	"CREATE TABLE projects (slug TEXT PRIMARY KEY NOT NULL, sandbox TEXT NOT NULL, checkout TEXT NOT NULL,"
	" objective TEXT NOT NULL DEFAULT '', mode INTEGER NOT NULL DEFAULT 0, blocker TEXT NOT NULL DEFAULT '',"
	" next_action TEXT NOT NULL DEFAULT '', publishes INTEGER NOT NULL DEFAULT 0,"
	" budget_tokens INTEGER NOT NULL DEFAULT 0, budget_usd_millis INTEGER NOT NULL DEFAULT 0,"
	" parallel INTEGER NOT NULL DEFAULT 0, repositories TEXT NOT NULL DEFAULT '', sealed BLOB NOT NULL,"
	" created INTEGER NOT NULL, updated INTEGER NOT NULL, seen INTEGER NOT NULL, made_by TEXT NOT NULL);";

static const char *const mode_names[PROJECT_MODE_COUNT] = {
	[PROJECT_ACTIVE] = "active",
	[PROJECT_BLOCKED] = "blocked",
	[PROJECT_PAUSED] = "paused",
};

const char *project_mode_name(ProjectMode mode)
{
	return mode_names[MIN(mode, PROJECT_PAUSED)];
}

void project_clear(Project *project)
{
	char *const texts[] = { project->slug,	    project->sandbox_id, project->checkout,
				project->objective, project->blocker,	 project->next_action };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
	grant_clear(&project->grant);
	buffer_clear(&project->sealed);
	*project = (Project){ 0 };
}

int project_check_name(const char *what, const char *name, Error *error)
{
	size_t length = strspn(name, SESSION_NAME_CHARACTERS);

	if (!name[length] && length <= NAME_LENGTH_MAX && isalnum((unsigned char)name[0]) && !strstr(name, ".."))
		return 0;
	error_set(error, ERROR_USAGE, "'%.100s' is not a valid %s", name, what);
	return error_hint(error,
			  "use 1 to %d letters, digits, '.', '_' or '-', with a letter or digit first and no '..'",
			  NAME_LENGTH_MAX);
}

int project_check_text(const char *what, const char *text, size_t limit, Error *error)
{
	if (!text || strlen(text) <= limit)
		return 0;
	error_set(error, ERROR_LIMIT, "%s holds at most %zu bytes", what, limit);
	return error_hint(error, "put the rest in a file of the project, and name that");
}

static int not_found(const char *slug, Error *error)
{
	error_set(error, ERROR_NOT_FOUND, "there is no project '%.100s'", slug);
	return error_hint(error, "'ephrun project ls' lists them, and 'ephrun project create' makes one");
}

static Grant read_grant(const Query *query, int first)
{
	Grant grant = {
		.publishes = query_int(query, first),
		.budget = { query_int(query, first + 1), query_int(query, first + 2) },
		.parallel = query_int(query, first + 3),
	};
	_cleanup_free_ char *repositories = xstrdup(query_text(query, first + 4));

	for (char *rest = repositories, *word; (word = strsep(&rest, " "));)
		if (*word)
			strlist_add(&grant.repositories, word);
	return grant;
}

static int read_project(Db *db, const char *slug, Project *project, Error *error)
{
	_cleanup_query_ Query query = db_query(
		db,
		"SELECT slug, sandbox, checkout, objective, mode, blocker, next_action, created, updated, seen,"
		" sealed, publishes, budget_tokens, budget_usd_millis, parallel, repositories"
		" FROM projects WHERE slug = ?",
		DB_VALUES(DB_TEXT(slug)));

	if (!query_next(&query))
		return query_check(&query, error) < 0 ? -1 : not_found(slug, error);
	*project = (Project){
		.slug = xstrdup(query_text(&query, 0)),
		.sandbox_id = xstrdup(query_text(&query, 1)),
		.checkout = xstrdup(query_text(&query, 2)),
		.objective = xstrdup(query_text(&query, 3)),
		.mode = (ProjectMode)query_int(&query, 4),
		.blocker = xstrdup(query_text(&query, 5)),
		.next_action = xstrdup(query_text(&query, 6)),
		.created_ms = query_int(&query, 7),
		.updated_ms = query_int(&query, 8),
		.seen = query_int(&query, 9),
		.grant = read_grant(&query, 11),
	};
	const Reader sealed = query_bytes(&query, 10);
	buffer_append(&project->sealed, sealed.data, sealed.size);
	return 0;
}

int project_load(Db *db, const char *slug, Project *project, Error *error)
{
	Project found;

	if (read_project(db, slug, &found, error) < 0)
		return -1;
	/* Only now, since @slug may be the former one's. */
	project_clear(project);
	*project = found;
	return 0;
}

Missions *project_load_for(Request *request, Project *project, Error *error)
{
	const char *slug = json_get_string(request->params, "slug");

	if (!missions_exist(request->supervisor)) {
		not_found(slug, error);
		return NULL;
	}
	Missions *missions = missions_open(request->supervisor, error);
	if (!missions || project_load(missions->db, slug, project, error) < 0)
		return NULL;
	if (confine_record(request, project->sandbox_id, project->checkout, error) == 0)
		return missions;
	if (error->code == ERROR_NOT_FOUND)
		not_found(slug, error);
	return NULL;
}

int project_list(Db *db, const char *after, StringList *slugs, Error *error)
{
	return db_get_strings(db, "SELECT slug FROM projects WHERE slug > ? ORDER BY slug",
			      DB_VALUES(DB_TEXT(after ?: "")), slugs, error);
}

int project_was_made_by(Db *db, const char *slug, const char *operation, Error *error)
{
	int64_t count;

	if (db_get_int(db, "SELECT count(*) FROM projects WHERE slug = ? AND made_by = ?",
		       DB_VALUES(DB_TEXT(slug), DB_TEXT(operation)), &count, error) < 0)
		return -1;
	return count > 0;
}

Sandbox *project_sandbox(Missions *missions, const Project *project, Error *error)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_id(missions->supervisor->registry, project->sandbox_id, error);

	if (sandbox)
		return recovery_load(sandbox, error) < 0 ? NULL : TAKE_POINTER(sandbox);
	error_format(error, ERROR_NOT_FOUND, "the sandbox of the project %s has been deleted", project->slug);
	error_format_hint(error, "delete the project with 'ephrun project rm %s', and make it again", project->slug);
	return NULL;
}

static int project_variables(Missions *missions, const Project *project, Variables *variables, Error *error)
{
	if (variables_read(missions->supervisor, &project->sealed, variables, error) < 0)
		return error_context(error, "cannot read the variables of the project %s", project->slug);
	return 0;
}

Request *project_request(Missions *missions, const Project *project, Error *error)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = project_sandbox(missions, project, error);
	_cleanup_(variables_clear) Variables variables = { 0 };

	if (!sandbox || project_variables(missions, project, &variables, error) < 0)
		return NULL;
	_cleanup_(request_freep) Request *request = request_new_internal(sandbox, &variables.caller, NULL);
	return request_load_settings(request, error) < 0 ? NULL : TAKE_POINTER(request);
}

int project_set_status(Db *db, const char *slug, const ProjectStatus *status, Error *error)
{
	ProjectMode mode = 0;

	while (mode < PROJECT_MODE_COUNT && !text_equal(mode_names[mode], status->mode))
		mode++;
	if (status->mode && mode == PROJECT_MODE_COUNT)
		return error_set(error, ERROR_USAGE, "a project is active, blocked or paused, not '%.100s'",
				 status->mode);
	if (project_check_text("an objective", status->objective, PROJECT_OBJECTIVE_MAX, error) < 0 ||
	    project_check_text("a blocker", status->blocker, PROJECT_NOTE_MAX, error) < 0 ||
	    project_check_text("a next action", status->next_action, PROJECT_NOTE_MAX, error) < 0)
		return -1;
	const char *blocker = !status->blocker && mode == PROJECT_ACTIVE ? "" : status->blocker;
	return db_run(db,
		      "UPDATE projects SET mode = coalesce(nullif(?, -1), mode), blocker = coalesce(?, blocker),"
		      " next_action = coalesce(?, next_action), objective = coalesce(?, objective), updated = ?"
		      " WHERE slug = ?",
		      DB_VALUES(DB_INT(status->mode ? (int)mode : -1), DB_TEXT(blocker), DB_TEXT(status->next_action),
				DB_TEXT(status->objective), DB_INT(wall_ms()), DB_TEXT(slug)),
		      error);
}

int project_insert(Db *db, const Project *project, const char *operation, Error *error)
{
	return db_run(db,
		      "INSERT INTO projects (slug, sandbox, checkout, sealed, seen, made_by, created, updated)"
		      " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7)",
		      DB_VALUES(DB_TEXT(project->slug), DB_TEXT(project->sandbox_id), DB_TEXT(project->checkout),
				DB_BLOB(&project->sealed), DB_INT(project->seen), DB_TEXT(operation),
				DB_INT(wall_ms())),
		      error);
}

int project_save_grant(Db *db, const Project *project, Error *error)
{
	const Grant *grant = &project->grant;
	_cleanup_free_ char *repositories = strlist_join(&grant->repositories, " ");

	return db_run(db,
		      "UPDATE projects SET publishes = ?, budget_tokens = ?, budget_usd_millis = ?, parallel = ?,"
		      " repositories = ?, updated = ? WHERE slug = ?",
		      DB_VALUES(DB_INT(grant->publishes), DB_INT(grant->budget.tokens),
				DB_INT(grant->budget.usd_millis), DB_INT(grant->parallel), DB_TEXT(repositories),
				DB_INT(wall_ms()), DB_TEXT(project->slug)),
		      error);
}

int project_save_seen(Db *db, const char *slug, Revision seen, Error *error)
{
	return db_run(db, "UPDATE projects SET seen = ? WHERE slug = ?", DB_VALUES(DB_INT(seen), DB_TEXT(slug)), error);
}

int project_delete(Db *db, const char *slug, Error *error)
{
	return db_run(db, "DELETE FROM projects WHERE slug = ?", DB_VALUES(DB_TEXT(slug)), error);
}

void project_announce(Missions *missions, const Project *project, const char *name, const char *detail)
{
	_cleanup_free_ char *text = xasprintf("%s%s%s", project->slug, detail ? ": " : "", detail ?: "");
	Error ignored;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = project_sandbox(missions, project, &ignored);

	if (name && sandbox && !sandbox->removed)
		journal_note(sandbox, &(Event){ .name = name, .detail = text });
	schedule_wake_all(missions);
	schedule_review(missions);
	control_proceed(missions);
}
