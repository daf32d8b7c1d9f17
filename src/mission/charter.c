#include "src/mission/charter.h"

#include "src/mission/agents/agents.h"
#include "src/mission/projects/project.h"
#include "src/mission/projects/projects.h"
#include "src/mission/variables.h"
#include "src/supervisor/access/grants.h"
#include "src/supervisor/access/guard.h"

static Budget own_budget(const Mission *mission)
{
	return (Budget){ json_get_integer(mission->order, "budget_tokens"),
			 json_get_integer(mission->order, "budget_usd_millis") };
}

int charter_draw_up(Missions *missions, const Mission *mission, const Request *request, const Profile *profile,
		    Charter *charter, Error *error)
{
	_cleanup_(grant_clear) Grant grant = { 0 };

	if (mission->project && grant_load(missions, mission->project, &grant, error) < 0)
		return -1;
	charter->mission = mission->id;
	charter->project = mission->project;
	charter->mission_budget = own_budget(mission);
	charter->project_budget = grant.budget;
	if (mission->project) {
		charter->repositories = TAKE_STRUCT(grant.repositories);
	} else {
		json_get_strings(json_get(mission->order, "granted_terms"), "repositories", &charter->repositories);
		json_get_strings(mission->order, "repositories", &charter->repositories);
	}
	agents_find_provider(request, profile, &charter->fallback);
	return 0;
}

static int check(Supervisor *supervisor, AccountKind kind, const char *name, const Budget *budget, Error *error)
{
	Spend spend;

	if (!budget->tokens && !budget->usd_millis)
		return 0;
	if (broker_spend(supervisor, kind, name, &spend, error) < 0)
		return -1;
	if (!budget_is_spent(budget, &spend))
		return 0;
	error_set(error, ERROR_LIMIT, "the budget of %s is spent", name);
	return kind == ACCOUNT_PROJECT
		       ? error_hint(error, "raise it with 'ephrun project grant %s'", name)
		       : error_hint(error,
				    "give a larger --budget-tokens or --budget-usd as you send to it, or resume it");
}

int charter_check_budget(Missions *missions, const Mission *mission, Error *error)
{
	_cleanup_(grant_clear) Grant grant = { 0 };
	const Budget own = own_budget(mission);

	if (check(missions->supervisor, ACCOUNT_MISSION, mission->id, &own, error) < 0)
		return -1;
	if (!mission->project)
		return 0;
	if (grant_load(missions, mission->project, &grant, error) < 0)
		return -1;
	return check(missions->supervisor, ACCOUNT_PROJECT, mission->project, &grant.budget, error);
}

static const char *find_missing(const StringList *needed, const StringList *held)
{
	ARRAY_FOREACH(name, needed)
		if (!strlist_contains(held, *name))
			return *name;
	return NULL;
}

int charter_check_server(const Request *request, const char *holder, const Terms *needed, Error *error)
{
	_cleanup_(terms_clear) Terms held = { 0 };

	if (!json_get_string(request->params, "confined_to"))
		return 0;
	terms_from_json(json_get(request->params, "granted_terms"), &held);
	const char *missing = find_missing(&needed->secrets, &held.secrets)
				      ?: find_missing(&needed->repositories, &held.repositories);
	if (!missing && needed->ssh_agent && !held.ssh_agent)
		missing = "the user's ssh agent";
	if (!missing)
		return 0;
	error_set(error, ERROR_FORBIDDEN, "%s has %.200s, which this server was not given", holder, missing);
	return error_hint(error, "the user can do this, or add that to this server's own flags");
}

int charter_check_token(const Request *request, const char *holder, const Terms *asked, const Buffer *sealed,
			Error *error)
{
	_cleanup_(variables_clear) Variables variables = { 0 };

	if (!guard_holds(request) || sealed->size == 0)
		return 0;
	if (variables_read(request->supervisor, sealed, &variables, error) < 0)
		return -1;
	const char *excess =
		variables.granted.count > 0 ? "variables of the user's" : grants_find_excess(asked, &(Terms){ 0 });
	return excess ? grants_refuse(holder, excess, error) : 0;
}

int charter_check_steering(const Request *request, const Mission *mission, bool with_words, Error *error)
{
	_cleanup_(terms_clear) Terms needed = { 0 };

	mission_add_terms(mission, &needed);
	/* A project's repositories are the grant's affair. */
	if (mission->project)
		strlist_clear(&needed.repositories);
	if (charter_check_token(request, mission->id, &needed, &mission->sealed, error) < 0)
		return -1;
	return with_words ? charter_check_server(request, mission->id, &needed, error) : 0;
}

int charter_check_slug(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };

	if (!guard_holds(request) || !json_get_string(request->params, "slug"))
		return 0;
	return project_load_for(request, &project, error) ? 0 : -1;
}
