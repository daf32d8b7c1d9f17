/* project.controller, which sets, changes, removes and wakes one; and the routes of all. */
#include "src/base/path.h"
#include "src/mission/agents/agents.h"
#include "src/mission/control/control.h"
#include "src/mission/control/controller.h"
#include "src/mission/control/operations.h"
#include "src/mission/projects/project.h"
#include "src/supervisor/session_terms.h"

#define ORDER_TEXT_MAX 8000
#define EVERY_MIN_MS SECOND_MS
#define TIMEOUT_DEFAULT_MS (30 * MINUTE_MS)

/* What a call asks a controller to be. Starts as { 0 }. */
typedef struct Draft {
	Json *order;
	Buffer sealed;
} Draft;

static void draft_clear(Draft *draft)
{
	json_free(draft->order);
	buffer_clear(&draft->sealed);
}

static bool has_number(const Json *params, const char *name)
{
	const Json *value = json_get(params, name);

	return value && value->type == JSON_INTEGER;
}

static bool defines_one(const Json *params)
{
	return json_get_string(params, "command") || json_get_string(params, "agent");
}

static bool changes_times(const Json *params)
{
	return has_number(params, "every_ms") || has_number(params, "timeout_ms");
}

static int check_call(const Json *params, Error *error)
{
	_cleanup_(terms_clear) Terms asked = { 0 };
	const char *text = json_get_string(params, "command") ?: json_get_string(params, "prompt");
	int64_t every_ms = json_get_integer(params, "every_ms");

	terms_from_json(params, &asked);
	if (json_get_boolean(params, "remove") &&
	    (defines_one(params) || changes_times(params) || json_get_boolean(params, "wake")))
		return error_set(error, ERROR_USAGE, "a controller that is removed cannot also be set or woken");
	if (!defines_one(params) && (!terms_are_empty(&asked) || json_count(json_get(params, "env")) > 0)) {
		error_set(error, ERROR_USAGE,
			  "variables, network, limits, mounts and secrets go with a new controller");
		return error_hint(error, "give --command, or --agent and --prompt, too");
	}
	if (asked.may_publish)
		return error_set(error, ERROR_USAGE, "a controller cannot publish");
	if (asked.repositories.count > 0 && json_get_string(params, "agent")) {
		error_set(error, ERROR_USAGE, "a controller that is a mission has the repositories of the grant");
		return error_hint(error, "add them with 'ephrun project grant %s --repository'",
				  json_get_string(params, "slug"));
	}
	if (every_ms > 0 && every_ms < EVERY_MIN_MS)
		return error_set(error, ERROR_USAGE, "a controller's schedule is at least 1s, or 0 for none");
	if (text && !text[strspn(text, " \t\r\n")])
		return error_set(error, ERROR_USAGE, "a controller's command or prompt cannot be empty");
	JSON_FOREACH(item, json_get(params, "env"))
		if (!*item->string || *item->string == '=')
			return error_set(error, ERROR_USAGE, "--env needs NAME or NAME=VALUE");
	return project_check_text("a controller's command or prompt", text, ORDER_TEXT_MAX, error);
}

static void anchor(char **path, const char *directory)
{
	if (*path && !strchr("/:", **path) && !text_equal(*path, "~") && !text_after(*path, "~/"))
		replace_string(path, path_join(directory, *path));
}

/* The server's or the call's. Their paths are made absolute, since each run starts at the project's root. */
static void read_terms(const Request *request, Terms *terms)
{
	_cleanup_(terms_clear) Terms asked = { 0 };
	_cleanup_free_ char *escaped = path_escape_colons(request->directory);

	terms_from_json(json_get(request->params, "granted_terms"), terms);
	terms_from_json(request->params, &asked);
	terms_overlay(terms, &asked);
	terms->may_publish = 0;
	/* That argument is the controller's own, and no term for what it starts. */
	replace_string(&terms->agent, NULL);
	ARRAY_FOREACH(bind, &terms->binds)
		anchor(bind, escaped);
	ARRAY_FOREACH(bind, &terms->read_only_binds)
		anchor(bind, escaped);
	anchor(&terms->rootfs, request->directory);
	anchor(&terms->nspawn_file, request->directory);
}

/* The call as if it had been made in the project's sandbox. */
static Request *move_to_sandbox(const Request *call, Missions *missions, const Project *project, Error *error)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = project_sandbox(missions, project, error);
	_cleanup_(strlist_clear) StringList environment = { 0 };
	const char *directory = json_get_string(call->params, "directory");

	if (!sandbox)
		return NULL;
	json_get_strings(call->params, "environment", &environment);
	_cleanup_(request_freep) Request *request = request_new_internal(sandbox, &environment, NULL);
	request->params = json_copy(call->params);
	request->directory = xstrdup(directory && *directory == '/' ? directory : sandbox->path);
	return request_load_settings(request, error) < 0 ? NULL : TAKE_POINTER(request);
}

/* So that a mistake is told to the caller, and does not become a run that fails. */
static int draw_up(const Request *call, Missions *missions, const Project *project, Draft *draft, Error *error)
{
	static const char *const texts[] = { "command", "agent", "prompt", "model" };
	_cleanup_(request_freep) Request *request = move_to_sandbox(call, missions, project, error);
	_cleanup_(profile_clear) Profile profile = { 0 };
	_cleanup_(terms_clear) Terms asked = { 0 };
	_cleanup_(terms_clear) Terms chosen = { 0 };
	const char *agent = json_get_string(call->params, "agent");

	if (!request || (agent && (profile_load(&request->settings->profiles, agent, &profile, error) < 0 ||
				   agents_check(&profile, json_get_string(call->params, "model"), error) < 0)))
		return -1;
	read_terms(request, &asked);
	draft->order = json_new(JSON_OBJECT);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (json_get_string(call->params, texts[i]))
			json_set_string(draft->order, texts[i], json_get_string(call->params, texts[i]));
	terms_to_json(&asked, json_set(draft->order, "granted_terms", json_new(JSON_OBJECT)));
	if (session_terms_choose(request, &asked, &chosen, error) < 0)
		return -1;
	return variables_seal(request, agent ? &profile : NULL, &draft->sealed, error);
}

/* It takes over what is in @draft. */
static int amend(ProjectController *controller, const Json *params, Draft *draft, Error *error)
{
	bool removes = json_get_boolean(params, "remove");
	bool wakes = json_get_boolean(params, "wake");
	Timing *timing = &controller->timing;

	if (!controller->order && !draft->order && !removes) {
		error_set(error, ERROR_NOT_FOUND, "the project %s has no controller", controller->slug);
		return error_hint(error, "set one with 'ephrun project controller %s'", controller->slug);
	}
	if (!controller->order) {
		controller->timeout_ms = TIMEOUT_DEFAULT_MS;
		*timing = (Timing){ 0 };
	}
	if (draft->order || removes) {
		json_free(controller->order);
		buffer_clear(&controller->sealed);
		controller->order = TAKE_POINTER(draft->order);
		controller->sealed = TAKE_STRUCT(draft->sealed);
		controller->edition++;
	}
	if (has_number(params, "timeout_ms"))
		controller->timeout_ms = json_get_integer(params, "timeout_ms");
	if (has_number(params, "every_ms"))
		timing->every_ms = json_get_integer(params, "every_ms");
	if (defines_one(params) || has_number(params, "every_ms")) {
		timing->since_ms = wall_ms();
		timing->until_ms = 0;
	}
	timing->wakes |= wakes ? WAKE_REQUEST : 0;
	timing_hurry(timing);
	return 0;
}

static int save(const Request *request, Db *db, const char *slug, Draft *draft, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	_cleanup_controller_ ProjectController controller = { 0 };

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    controller_load(db, slug, &controller, error) < 0)
		return -1;
	if (text_equal(controller.changed_by, request->operation_id.text))
		return 0;
	replace_string(&controller.changed_by, xstrdup(request->operation_id.text));
	if (amend(&controller, request->params, draft, error) < 0 || controller_save(db, &controller, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

static int op_project_controller_show(Request *request, Error *error)
{
	bool waits = control_may_wait(request, op_project_controller_show);
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);

	json_free(json_detach(request->result, "controller"));
	if (!missions || control_describe(missions->db, project.slug, ORDER_TEXT_MAX, request->result, error) < 0)
		return -1;
	json_set_string(request->result, "slug", project.slug);
	const char *state = json_get_string(json_get(request->result, "controller"), "state");
	return waits && (text_equal(state, "running") || text_equal(state, "due")) ? REQUEST_PASSED_ON : 0;
}

static int op_project_controller(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	_cleanup_(draft_clear) Draft draft = { 0 };
	Missions *missions = project_load_for(request, &project, error);
	const Json *params = request->params;
	bool changes = defines_one(params) || changes_times(params) || json_get_boolean(params, "remove");

	if (!missions || check_call(params, error) < 0 ||
	    (defines_one(params) && draw_up(request, missions, &project, &draft, error) < 0))
		return -1;
	if (changes || json_get_boolean(params, "wake")) {
		if (save(request, missions->db, project.slug, &draft, error) < 0)
			return -1;
		project_announce(missions, &project, changes ? "controller.changed" : NULL, NULL);
	}
	return op_project_controller_show(request, error);
}

const Route control_routes[OPERATION_COUNT] = {
	[OPERATION_PROJECT_SAY] = { op_project_say },
	[OPERATION_PROJECT_LOG] = { op_project_log },
	[OPERATION_PROJECT_CONTROLLER_SHOW] = { op_project_controller_show },
	[OPERATION_PROJECT_CONTROLLER] = { op_project_controller },
};
