/*
 * What a controller can do from inside its session, while its run lasts: a fixed list of operations, on its own
 * project. What it starts gets the terms and variables that it was given itself, and it can name no others.
 */
#include "src/mission/control/control.h"
#include "src/mission/control/controller.h"
#include "src/supervisor/access/tenancy.h"
#include "src/supervisor/inside.h"

#define KEY "idempotency_key"
/* It leaves room for the route that is added to it. */
#define KEY_LENGTH_MAX 128
#define BUDGET "budget_tokens", "budget_usd_millis"
#define MISSION_LIMITS "timeout_ms", "stall_ms", BUDGET

/* By name, so that an argument which an operation gains is refused until it is listed here. */
static const char *const *const allowed[OPERATION_COUNT] = {
	[OPERATION_PROJECT_SHOW] = NAMES("slug"),
	[OPERATION_PROJECT_STATUS] = NAMES("slug", "mode", "blocker", "next_action", KEY),
	[OPERATION_PROJECT_GRANT_SHOW] = NAMES("slug"),
	[OPERATION_PROJECT_GRANT] = NAMES("slug", KEY),
	[OPERATION_PROJECT_CONTROLLER_SHOW] = NAMES("slug"),
	[OPERATION_PROJECT_CONTROLLER] = NAMES("slug", KEY),
	[OPERATION_PROJECT_TASKS] = NAMES("slug", "task_key", "after", "wait_ms"),
	[OPERATION_PROJECT_PLAN] = NAMES("slug", "task_key", "title", "acceptance_command", "depends_on", "prompt",
					 "tasks", "remove", KEY),
	[OPERATION_PROJECT_DECISIONS] = NAMES("slug", "status", "after"),
	[OPERATION_PROJECT_DECIDE] = NAMES("slug", "question", "rationale", "kind", "answer", KEY),
	[OPERATION_PROJECT_SAY] = NAMES("slug", "text", KEY),
	[OPERATION_PROJECT_LOG] = NAMES("slug", "after", "last_n", "wait_ms"),
	[OPERATION_MISSION_START] = NAMES("slug", "agent", "prompt", "track", "title", "model", "publish", "review",
					  "check", "skills", "instructions", "mcp_servers", MISSION_LIMITS, KEY),
	[OPERATION_MISSION_LS] = NAMES("slug", "track", "status", "limit", "after"),
	[OPERATION_MISSION_SHOW] = NAMES("mission_id"),
	[OPERATION_MISSION_LOGS] = NAMES("mission_id", "cursor", "last_n", "wait_ms"),
	[OPERATION_MISSION_WAIT] = NAMES("mission_id", "timeout_ms"),
	[OPERATION_MISSION_SEND] = NAMES("mission_id", "text", BUDGET, KEY),
	[OPERATION_MISSION_CANCEL] = NAMES("mission_id", KEY),
	[OPERATION_MISSION_RESUME] = NAMES("mission_id", "new_conversation", MISSION_LIMITS, KEY),
};

/* A controller as a caller. */
typedef struct Agency {
	Session *session;
	Missions *missions;
	ProjectController controller;
	Variables variables;
} Agency;

static void agency_clear(Agency *agency)
{
	controller_clear(&agency->controller);
	variables_clear(&agency->variables);
}

static char *mission_of(Session *session)
{
	HOLD(&session->lock);

	return xstrdup_or_null(session->terms.mission);
}

/* 1 if the session is that of a controller's run, which is still wanted. */
static int identify(Agency *agency, Error *error)
{
	Session *session = agency->session;
	Supervisor *supervisor = session->sandbox->supervisor;
	const char *run = text_after(session->name, CONTROL_SESSION);
	_cleanup_free_ char *id = session_is_hidden(session) ? NULL : mission_of(session);
	_cleanup_mission_ Mission mission = { 0 };

	if (!run && !id)
		return 0;
	if (!(agency->missions = missions_open(supervisor, error)) ||
	    (id && mission_load(agency->missions->db, id, &mission, error) < 0))
		return error->code == ERROR_NOT_FOUND ? 0 : -1;
	if (id && !(run = mission_controller_run(&mission)))
		return 0;
	if (controller_load_running(agency->missions->db, run, &agency->controller, error) < 0) {
		error->code = error->code == ERROR_NOT_FOUND ? ERROR_FORBIDDEN : error->code;
		return -1;
	}
	return variables_read(supervisor, &agency->controller.sealed, &agency->variables, error) < 0 ? -1 : 1;
}

static bool includes(const StringList *list, const StringList *part)
{
	ARRAY_FOREACH(item, part)
		if (!strlist_contains(list, *item))
			return false;
	return true;
}

static bool reaches_no_further(const Terms *terms, const Terms *most)
{
	/* Where the network is restricted, the rules say all. */
	return terms->network <= MAX(most->network, NETWORK_RESTRICTED) && includes(&most->allow, &terms->allow) &&
	       includes(&most->host_ports, &terms->host_ports) && includes(&most->binds, &terms->binds) &&
	       includes(&most->read_only_binds, &terms->read_only_binds) && includes(&most->secrets, &terms->secrets) &&
	       terms->ssh_agent <= most->ssh_agent && (!terms->rootfs || text_equal(terms->rootfs, most->rootfs));
}

static void overlay_json(Terms *terms, const Json *json)
{
	_cleanup_(terms_clear) Terms over = { 0 };

	terms_from_json(json, &over);
	terms_overlay(terms, &over);
}

/* Those that its next session would get. */
static Terms terms_of_order(const Settings *settings, const Json *order)
{
	Terms terms = terms_copy(&settings->terms);

	overlay_json(&terms, json_get(order, "granted_terms"));
	overlay_json(&terms, order);
	return terms;
}

/* Without what its agent's profile has added. */
static Terms terms_of_session(Session *session)
{
	HOLD(&session->lock);
	Terms terms = terms_copy(&session->terms);

	terms_drop_agent(&terms);
	return terms;
}

/* The user may have given it more since it was started, as with `ephrun allow`. */
static bool has_wider_session(Session *own, const Mission *mission)
{
	_cleanup_(session_unrefp) Session *session = session_find_id(own->sandbox, mission->progress.workspace);

	if (!session)
		return false;
	_cleanup_(terms_clear) Terms terms = terms_of_session(session);
	_cleanup_(terms_clear) Terms most = terms_of_session(own);
	return !reaches_no_further(&terms, &most);
}

/* Of orders. The .nspawn file of an image that is named can give mounts and network, too. */
static bool is_as_enclosed(const Terms *terms, const Terms *most)
{
	return MAX(terms->isolation, ISOLATION_STANDARD) >= most->isolation &&
	       (!terms->image || text_equal(terms->image, most->image)) &&
	       (!terms->nspawn_file || text_equal(terms->nspawn_file, most->nspawn_file));
}

/* Whoever can tell an agent what to do has all that the agent has. */
static int check_within_own(const Agency *agency, const Mission *mission, Error *error)
{
	Supervisor *supervisor = agency->missions->supervisor;
	_cleanup_settings_ Settings *settings = missions_settings(supervisor, error);
	_cleanup_(variables_clear) Variables variables = { 0 };

	if (!settings || variables_unseal(supervisor, mission, &variables, error) < 0)
		return -1;
	_cleanup_(terms_clear) Terms terms = terms_of_order(settings, mission->order);
	_cleanup_(terms_clear) Terms most = terms_of_order(settings, agency->controller.order);
	if (reaches_no_further(&terms, &most) && is_as_enclosed(&terms, &most) &&
	    includes(&agency->variables.granted, &variables.granted) && !has_wider_session(agency->session, mission))
		return 0;
	error_set(error, ERROR_FORBIDDEN,
		  "%s has network, mounts, an image, secrets or variables that this controller has not", mission->id);
	return error_hint(error, "start another mission, or ask the user with 'ephrun project decide %s'",
			  agency->controller.slug);
}

static int check_mission(const Agency *agency, OperationId operation, const char *id, Error *error)
{
	_cleanup_mission_ Mission mission = { 0 };
	bool only_looks = operation == OPERATION_MISSION_SHOW || operation == OPERATION_MISSION_LOGS;

	if (mission_load(agency->missions->db, id, &mission, error) < 0 && error->code != ERROR_NOT_FOUND)
		return -1;
	if (!text_equal(mission.project, agency->controller.slug)) {
		error_set(error, ERROR_FORBIDDEN, "'%.100s' is no mission of %s", id, agency->controller.slug);
		return error_hint(error, "'ephrun mission ls' lists them");
	}
	if (mission_controller_run(&mission) && !only_looks)
		return error_set(error, ERROR_FORBIDDEN, "%s is a run of the controller itself", id);
	if (operation == OPERATION_MISSION_SEND || operation == OPERATION_MISSION_RESUME)
		return check_within_own(agency, &mission, error);
	return 0;
}

static int check_slug(const char *own, Json *params, Error *error)
{
	const char *slug = json_get_string(params, "slug") ?: own;

	if (!text_equal(text_after(slug, ROUTE_PREFIX) ?: slug, own))
		return error_set(error, ERROR_FORBIDDEN, "the controller of %s cannot act on '%.100s'", own, slug);
	json_set_string(params, "slug", own);
	return 0;
}

static void add_implied(const Agency *agency, const Operation *operation, Json *params)
{
	const Sandbox *sandbox = agency->session->sandbox;
	const char *key = json_get_string(params, KEY);
	/* So that it cannot get the result of another's call, or take another's key. */
	_cleanup_free_ char *own_key = key ? xasprintf("%s of " ROUTE_PREFIX "%s", key, agency->controller.slug) : NULL;

	if (own_key)
		json_set_string(params, KEY, own_key);
	if (operation->id != OPERATION_MISSION_START && operation->id != OPERATION_PROJECT_PLAN)
		return;
	json_set_string(params, "directory", sandbox_checkout(sandbox));
	json_set(params, "granted_terms", json_copy(json_get(agency->controller.order, "granted_terms")));
	if (operation->id != OPERATION_MISSION_START)
		return;
	json_set_string(params, "sandbox_id", sandbox->id);
	json_set(params, "environment", json_new_strings(&agency->variables.caller));
	json_set(params, "granted_env", json_new_strings(&agency->variables.granted));
}

static int check_operation(const Request *request, Error *error)
{
	if (!allowed[request->operation->id]) {
		error_set(error, ERROR_FORBIDDEN, "a controller cannot use %s", request->operation->name);
		return error_hint(error,
				  "it has project show, tasks, plan, decisions, decide, status, say and log, and "
				  "mission start, ls, show, logs, wait, send, cancel and resume");
	}
	if (json_get_string(request->params, "session"))
		return error_set(error, ERROR_FORBIDDEN, "a controller cannot name a mission's session");
	if (strlen(json_get_string(request->params, KEY) ?: "") > KEY_LENGTH_MAX)
		return error_set(error, ERROR_USAGE, "a controller's idempotency key has at most %d bytes",
				 KEY_LENGTH_MAX);
	return 0;
}

/* A tenant's token cannot choose from the user's library, and so neither can a controller that it has set. */
static int check_library(const Request *request, const Sandbox *sandbox, Error *error)
{
	for (const char *const *name = NAMES("skills", "instructions", "mcp_servers"); *name; name++)
		if (tenancy_is_foreign(sandbox) && json_count(json_get(request->params, *name)) > 0)
			return error_set(error, ERROR_FORBIDDEN, "the controller of a tenant's project cannot name %s",
					 *name);
	return 0;
}

int control_confine(Request *request, Session *session, Error *error)
{
	_cleanup_(agency_clear) Agency agency = { .session = session };
	const Operation *operation = request->operation;

	if (operation->group != GROUP_MISSIONS && !session_is_hidden(session))
		return 0;
	int found = identify(&agency, error);
	if (found <= 0)
		return found;
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	if (check_operation(request, error) < 0 || check_library(request, session->sandbox, error) < 0 ||
	    inside_copy_arguments(request, session, allowed[operation->id], params, error) < 0)
		return -1;
	const char *id = json_get_string(params, "mission_id");
	if ((id ? check_mission(&agency, operation->id, id, error)
		: check_slug(agency.controller.slug, params, error)) < 0)
		return -1;
	add_implied(&agency, operation, params);
	json_free(request->params);
	request->params = TAKE_POINTER(params);
	return 1;
}
