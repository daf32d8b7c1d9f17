/* The operations that change what a mission may do: a new grant, and putting a mission under one. */
#include "src/mission/broker/forge_name.h"
#include "src/mission/charter.h"
#include "src/mission/control/control.h"
#include "src/mission/describe.h"
#include "src/mission/projects/operations.h"
#include "src/mission/projects/track.h"

/* A server's tool may keep what the grant has, and add what the server itself was given. */
static int check_within_server(const Request *request, const Grant *grant, const char *name, Error *error)
{
	_cleanup_(strlist_clear) StringList flags = { 0 };
	_cleanup_(strlist_clear) StringList own = { 0 };

	json_get_strings(json_get(request->params, "granted_terms"), "repositories", &flags);
	if (repositories_spell(&flags, &own, error) < 0)
		return -1;
	if (!json_get_string(request->params, "confined_to") || strlist_contains(&own, name) ||
	    strlist_contains(&grant->repositories, name))
		return 0;
	error_set(error, ERROR_FORBIDDEN, "this server was not given the repository %s", name);
	return error_hint(error, "the user can add it to the grant, or to this server's own flags");
}

static int amend_repositories(const Request *request, Grant *grant, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	const Json *given = json_get(request->params, "repositories");

	if ((!given || given->type != JSON_ARRAY) && !json_get_boolean(request->params, "no_repositories"))
		return 0;
	if (json_count(given) > REPOSITORIES_MAX)
		return error_set(error, ERROR_LIMIT, "a grant names at most %d repositories", REPOSITORIES_MAX);
	JSON_FOREACH(item, given) {
		_cleanup_free_ char *name = repository_spell(item->string, error);

		if (!name || check_within_server(request, grant, name, error) < 0)
			return -1;
		strlist_add_once(&names, name);
	}
	strlist_clear(&grant->repositories);
	grant->repositories = TAKE_STRUCT(names);
	return 0;
}

static void amend_number(const Json *params, const char *name, int64_t *number)
{
	const Json *value = json_get(params, name);

	if (value && value->type == JSON_INTEGER)
		*number = value->integer;
}

int grant_amend(const Request *request, Grant *grant, Error *error)
{
	const char *authority = json_get_string(request->params, "merge_authority");

	if (authority)
		grant->publishes = text_equal(authority, "full");
	amend_number(request->params, "budget_tokens", &grant->budget.tokens);
	amend_number(request->params, "budget_usd_millis", &grant->budget.usd_millis);
	amend_number(request->params, "parallel_missions", &grant->parallel);
	return amend_repositories(request, grant, error);
}

static bool grants_equal(const Grant *a, const Grant *b)
{
	return a->publishes == b->publishes && a->budget.tokens == b->budget.tokens &&
	       a->budget.usd_millis == b->budget.usd_millis && a->parallel == b->parallel &&
	       strlist_equal(&a->repositories, &b->repositories);
}

/* 1 if it has changed. */
static int change_grant(const Request *request, Missions *missions, Project *project, Error *error)
{
	HOLD(&missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };
	_cleanup_(grant_clear) Grant former = { 0 };
	Db *db = missions->db;

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    project_load(db, project->slug, project, error) < 0 ||
	    grant_load(missions, project->slug, &former, error) < 0 || grant_amend(request, &project->grant, error) < 0)
		return -1;
	if (grants_equal(&former, &project->grant))
		return 0;
	if (project_save_grant(db, project, error) < 0 || project_hold_to_parallel(db, project, error) < 0 ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	return 1;
}

int op_project_grant_show(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);

	if (!missions)
		return -1;
	json_set_string(request->result, "slug", project.slug);
	return project_describe_grant(missions, &project, request->result, error);
}

int op_project_grant(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);
	int changed = missions ? change_grant(request, missions, &project, error) : -1;

	if (changed > 0)
		project_announce(missions, &project, "project.grant", NULL);
	return changed < 0 ? -1 : op_project_grant_show(request, error);
}

/* Else a mission could be taken from under a tight grant to a loose one. */
static int check_joinable(const Project *project, const Mission *mission, Error *error)
{
	if (mission_controller_run(mission))
		return error_set(error, ERROR_FORBIDDEN, "%s is a run of a controller, and no attempt at any work",
				 mission->id);
	if (!mission->project || text_equal(mission->project, project->slug))
		return project_check_sandbox(project, mission, error);
	error_set(error, ERROR_FORBIDDEN, "%s runs under the grant of %s, and stays there", mission->id,
		  mission->project);
	return error_hint(error, "start another mission for %s", project->slug);
}

static int check_underway(Missions *missions, const Mission *mission, Error *error)
{
	Admission admission = project_admit(missions, mission, error);

	if (admission == ADMISSION_NEVER || (admission == ADMISSION_LATER && mission->status == MISSION_ACTIVE))
		return -1;
	return charter_check_budget(missions, mission, error);
}

static int join(Missions *missions, const Project *project, const char *key, Mission *mission, Error *error)
{
	HOLD(&missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };
	_cleanup_project_ Project still_there = { 0 };
	_cleanup_track_ Track track = { 0 };
	Db *db = missions->db;

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    mission_load(db, mission->id, mission, error) < 0 ||
	    project_load(db, project->slug, &still_there, error) < 0 || check_joinable(project, mission, error) < 0 ||
	    (key && track_load(db, project->slug, key, &track, error) < 0))
		return -1;
	if (mission->project && (!key || text_equal(key, mission->track)))
		return 0;
	/* Whoever started it expects to review its work, whatever this project's grant allows. */
	if (!mission->project && !json_get_boolean(mission->order, "publish"))
		json_set_boolean(mission->order, "review", true);
	replace_string(&mission->project, xstrdup(project->slug));
	replace_string(&mission->track, xstrdup_or_null(key));
	/* What it did before may be in head already. */
	bool has_delivered = mission->progress.revision > 0 || mission->status == MISSION_COMPLETED;
	if ((mission_is_underway(mission) && check_underway(missions, mission, error) < 0) ||
	    mission_link(db, mission->id, project->slug, key, error) < 0 ||
	    mission_save_order(db, mission, error) < 0 ||
	    (key && has_delivered && track_ask(db, project->slug, key, error) < 0))
		return -1;
	return transaction_commit(&transaction, error);
}

int op_project_link(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	_cleanup_mission_ Mission mission = { 0 };
	Missions *missions = project_load_for(request, &project, error);

	if (!missions || !mission_load_for(request, &mission, error) ||
	    charter_check_steering(request, &mission, false, error) < 0 ||
	    join(missions, &project, json_get_string(request->params, "track"), &mission, error) < 0)
		return -1;
	project_announce(missions, &project, "project.linked", mission.id);
	projects_proceed(missions);
	json_set(request->result, "mission", mission_describe(missions, &mission));
	return 0;
}
