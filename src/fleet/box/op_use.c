/* The operations on a box that exists. */
#include "src/fleet/box/describe.h"
#include "src/fleet/box/handlers.h"
#include "src/fleet/box/records.h"
#include "src/fleet/box/wish.h"
#include "src/fleet/box/work.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/registry.h"

#define EXEC_TIMEOUT_MS (5 * MINUTE_MS)

/* Under `box_lock`: fills in the order, and may change the box. */
typedef int Plan(Request *request, Json *box, Json *operation, Error *error);

static int check_usable(const Request *request, const Json *box, Error *error)
{
	_cleanup_json_ Json *described = box_describe(request, box);
	const char *state = json_get_string(described, "state");
	const char *id = json_get_string(box, "id");

	if (text_equal(state, "creating") || text_equal(state, "running"))
		return 0;
	if (text_equal(state, "stopped") && box_has_session(request->supervisor, box)) {
		error_set(error, ERROR_LIMIT, "the box %s is stopped, since its time ended at %s", id,
			  json_get_string(described, "expires_at"));
		return error_hint(error, "its files are kept: 'ephrun --sandbox %s extend %s TIME' lets it go on",
				  json_get_string(box, "project"), id);
	}
	error_set(error, ERROR_NOT_FOUND, "the box %s %s%s", id,
		  json_get(box, "failure") ? "could not be made: " : "was deleted, or its session closed",
		  json_get_string(box, "failure") ?: "");
	return error_hint(error, "make a new one");
}

static char *record(Request *request, const char *id, const char *kind, Plan *plan, Error *error)
{
	HOLD(&box_lock);
	_cleanup_json_ Json *box = box_load(request->supervisor, id, error);
	_cleanup_json_ Json *operation = box ? box_new_operation(request, box, kind) : NULL;

	if (!box || plan(request, box, operation, error) < 0 || box_begin(request, box, operation, NULL, error) < 0)
		return NULL;
	return xstrdup(json_get_string(operation, "id"));
}

static int begin(Request *request, const char *kind, bool needs_session, Plan *plan, Error *error)
{
	_cleanup_json_ Json *box = box_find(request, json_get_string(request->params, "box"), error);

	if (!box || (needs_session && check_usable(request, box, error) < 0))
		return -1;
	_cleanup_free_ char *id = record(request, json_get_string(box, "id"), kind, plan, error);
	return id ? box_answer(request, id, json_get_boolean(request->params, "wait"), error) : -1;
}

/* The tenant's tokens could read them. The box may be from a server that had none, and so was let name a tenant. */
static int check_variables(const Request *request, const Json *box, Error *error)
{
	if (!json_get_boolean(box, "tenant_by_tool") || json_count(json_get(request->params, "granted_env")) == 0)
		return 0;
	error_set(error, ERROR_FORBIDDEN,
		  "this server's commands have variables of the user's, which are not for the tenant %s",
		  box_tenant(box));
	return error_hint(error, "make a box of the tenant " DEFAULT_TENANT);
}

static int plan_exec(Request *request, Json *box, Json *operation, Error *error)
{
	_cleanup_json_ Json *variables = wish_read_pairs(request, "env", error);
	Json *exec = json_set(json_get(operation, "order"), "exec", json_new(JSON_OBJECT));
	Json *env = json_set(exec, "env", json_new(JSON_OBJECT));

	if (variables && check_variables(request, box, error) < 0)
		return -1;
	json_set_all(env, json_get(json_get(box, "spec"), "env"));
	json_set_all(env, variables);
	box_copy(exec, request->params, "argv");
	box_copy(exec, request->params, "cwd");
	json_set_integer(exec, "timeout_ms", json_get_integer(request->params, "timeout_ms") ?: EXEC_TIMEOUT_MS);
	return variables ? 0 : -1;
}

int op_box_exec(Request *request, Error *error)
{
	return begin(request, "exec", true, plan_exec, error);
}

static int plan_expose(Request *request, Json *box, Json *operation, Error *error)
{
	const Json *tunnel = wish_add_tunnel(request, box, json_get_integer(request->params, "port"),
					     json_get_string(request->params, "subdomain"), error);

	json_set_string(operation, "tunnel_id", json_get_string(tunnel, "id"));
	json_set_string(json_get(operation, "order"), "opens", json_get_string(tunnel, "id"));
	return tunnel ? 0 : -1;
}

int op_box_expose(Request *request, Error *error)
{
	return begin(request, "expose", true, plan_expose, error);
}

static int plan_unexpose(Request *request, Json *box, Json *operation, Error *error)
{
	const char *id = json_get_string(request->params, "tunnel");
	const Json *tunnel = box_find_tunnel(box, id);

	if (!tunnel) {
		error_set(error, ERROR_NOT_FOUND, "the box has no tunnel '%.100s'", id);
		return error_hint(error, "inspect the box for those that it has");
	}
	if (json_get_boolean(tunnel, "public") && guard_holds(request))
		return guard_refuse(error, ACCESS_ADMIN, "revoking a shared URL");
	json_set_string(operation, "tunnel_id", id);
	json_set_string(json_get(operation, "order"), "after", id);
	return 0;
}

int op_box_unexpose(Request *request, Error *error)
{
	return begin(request, "unexpose", false, plan_unexpose, error);
}

static int plan_delete(_unused_ Request *request, Json *box, _unused_ Json *operation, _unused_ Error *error)
{
	json_set_string(box, "phase", "stopping");
	return 0;
}

int op_box_rm(Request *request, Error *error)
{
	return begin(request, "delete", false, plan_delete, error);
}

int op_box_inspect(Request *request, Error *error)
{
	_cleanup_json_ Json *box = box_find(request, json_get_string(request->params, "box"), error);

	return box && json_set(request->result, "sandbox", box_describe(request, box)) ? 0 : -1;
}

int op_box_ls(Request *request, Error *error)
{
	const char *tenant = json_get_string(request->params, "tenant");
	Json *list = json_set(request->result, "sandboxes", json_new(JSON_ARRAY));

	lock_take(&box_lock);
	_cleanup_json_ Json *boxes = box_load_all(request->supervisor, error);
	pthread_mutex_unlock(&box_lock);
	JSON_FOREACH(box, boxes)
		if ((!tenant || text_equal(tenant, box_tenant(box))) && box_is_in_reach(request, box) &&
		    (json_get_boolean(request->params, "all") || json_get(box, "phase") ||
		     box_has_session(request->supervisor, box)))
			json_append(list, box_describe(request, box));
	return boxes ? 0 : -1;
}

int op_box_operation(Request *request, Error *error)
{
	return box_answer(request, json_get_string(request->params, "operation"),
			  request->operation->id == OPERATION_BOX_WAIT, error);
}
