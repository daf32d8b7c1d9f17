#include "src/fleet/box/steps.h"

#include <inttypes.h>

#include "src/catalog/access.h"
#include "src/fleet/box/describe.h"
#include "src/fleet/box/records.h"
#include "src/supervisor/own_call.h"

#define MISSION_POLL_MS 50

static void add_warnings(Work *work, const Json *result)
{
	_cleanup_(strlist_clear) StringList warnings = { 0 };

	json_get_strings(work->operation, "warnings", &warnings);
	JSON_FOREACH(warning, json_get(result, "warnings"))
		strlist_add_once(&warnings, warning->string);
	if (warnings.count > 0)
		json_set(work->operation, "warnings", json_new_strings(&warnings));
}

/* Takes over @given. It adds who calls, and where. @step tells one operation's mutations apart. */
static Json *call(Work *work, OperationId id, const char *step, Json *given)
{
	const Operation *operation = catalog_get(id);
	_cleanup_json_ Json *params = given;
	_cleanup_free_ char *key = xasprintf("box:%s:%s", json_get_string(work->operation, "id"), step);
	Error error;

	box_copy(params, work->order, ACCESS_ARGUMENT);
	box_copy(params, work->order, "confined_to");
	if (catalog_find_argument(operation, "granted_env"))
		box_copy(params, work->order, "granted_env");
	if (!operation->global)
		json_set_string(params, "sandbox_id", json_get_string(work->box, "project"));
	if (!operation->global && work->environment)
		json_set(params, "environment", json_copy(work->environment));
	if (operation->mutates && *step)
		json_set_string(params, "idempotency_key", key);
	json_free(TAKE_POINTER(work->failure));
	Json *result = own_call(work->supervisor, id, params, &work->failure, &error);
	add_warnings(work, result);
	return result;
}

/* The same where only success matters. With @may_be_gone, it is none the worse if there was nothing to act on. */
static bool command(Work *work, OperationId id, const char *step, Json *params, bool may_be_gone)
{
	json_free(call(work, id, step, params));
	if (may_be_gone && error_code_from_name(json_get_string(work->failure, "code")) == ERROR_NOT_FOUND)
		json_free(TAKE_POINTER(work->failure));
	return !work->failure;
}

static Json *naming(const char *key, const char *value)
{
	Json *params = json_new(JSON_OBJECT);

	json_set_string(params, key, value);
	return params;
}

static Json *listing(const char *key, const char *value)
{
	Json *params = json_new(JSON_OBJECT);

	json_append(json_set(params, key, json_new(JSON_ARRAY)), json_new_string(value));
	return params;
}

static bool open_tunnel(Work *work, const Json *wanted)
{
	Json *tunnel = json_append(work->tunnels, json_copy(wanted));
	Json *params = naming("session", work->box_id);
	bool is_public = json_get_boolean(wanted, "public");

	json_set_integer(params, "port", json_get_integer(wanted, "container_port"));
	if (is_public && json_get_string(wanted, "subdomain"))
		json_set_string(params, "name", json_get_string(wanted, "subdomain"));
	_cleanup_json_ Json *result =
		call(work, is_public ? OPERATION_SHARE_CREATE : OPERATION_PORT, json_get_string(wanted, "id"), params);
	json_set_string(tunnel, "state", result ? "active" : "failed");
	/* A shared URL is a secret, which only the record of shares holds. */
	if (!is_public)
		box_copy(tunnel, result, "url");
	box_copy(tunnel, result, "plain_url");
	box_copy(tunnel, result, "expires_ms");
	if (result && is_public)
		json_set_string(tunnel, "share_id", json_get_string(result, "id"));
	return !work->failure;
}

/* A mission makes its session by itself, a moment after it has started. */
static void start_mission(Work *work)
{
	_cleanup_json_ Json *result =
		call(work, OPERATION_MISSION_START, "start", json_copy(json_get(work->order, "mission")));

	if (result)
		json_set_string(work->news, "mission_id", json_get_string(json_get(result, "mission"), "id"));
	while (result && !box_has_session(work->supervisor, work->box)) {
		const Json *mission = json_get(result, "mission");
		const char *status = json_get_string(mission, "status");
		Error error;

		if (text_equal(status, "failed") || text_equal(status, "interrupted") || work_is_stopping(work)) {
			error_set(&error, ERROR_FAILED, "the mission is %s: %s", status,
				  json_get_string(mission, "detail") ?: "no cause was given");
			error_hint(&error, "%s", json_get_string(mission, "hint") ?: "");
			work->failure = json_from_error(&error);
		}
		if (work->failure || (!text_equal(status, "pending") && !text_equal(status, "active")))
			return;
		Json *params = naming("mission_id", json_get_string(mission, "id"));
		json_set_integer(params, "timeout_ms", MISSION_POLL_MS);
		json_free(result);
		result = call(work, OPERATION_MISSION_WAIT, "", params);
	}
}

static void create(Work *work)
{
	if (json_get(work->order, "mission")) {
		start_mission(work);
		return;
	}
	Json *params = naming("name", work->box_id);
	box_copy(params, work->order, "granted_terms");
	if (!command(work, OPERATION_SESSION_CREATE, "create", params, false))
		return;
	JSON_FOREACH(tunnel, json_get(work->box, "tunnels")) {
		if (open_tunnel(work, tunnel))
			continue;
		/* A box is whole or absent, and this one holds no work yet. */
		Json *failure = TAKE_POINTER(work->failure);
		if (!work_is_stopping(work))
			command(work, OPERATION_DISCARD, "undo", listing("sessions", work->box_id), true);
		json_free(work->failure);
		work->failure = failure;
		return;
	}
}

static Json *set_output(Work *work, int64_t exit_code)
{
	Json *output = json_set(work->operation, "output", json_new(JSON_OBJECT));

	json_set_integer(output, "exit_code", exit_code);
	json_set_string(output, "stdout", "");
	json_set_string(output, "stderr", "");
	json_set_boolean(output, "truncated", false);
	return output;
}

static void execute(Work *work)
{
	Json *params = json_copy(json_get(work->order, "exec"));

	json_set_string(params, "workspace_session_id", work->box_id);
	json_set_string(params, "stdin", "");
	json_set_boolean(params, "wait", true);
	json_set_boolean(params, "split_output", true);
	json_set_integer(params, "max_output_bytes", EXEC_OUTPUT_MAX);
	_cleanup_json_ Json *result = call(work, OPERATION_EXEC, "exec", params);
	if (!result)
		return;
	int64_t exit_code = json_get_integer(result, "exit_code");
	Json *output = set_output(work, exit_code);
	box_copy(output, result, "stdout");
	box_copy(output, result, "stderr");
	json_set_boolean(output, "truncated", json_get_integer(result, "dropped") > 0);
	box_copy(work->operation, result, "blocked");
	box_copy(work->operation, result, "limits_hit");
	_cleanup_free_ char *why = json_get_boolean(result, "timed_out")
					   ? xstrdup("the command ran out of time")
					   : xasprintf("the command exited with %" PRId64, exit_code);
	if (!text_equal(json_get_string(result, "status"), "ok"))
		json_set_string(work->operation, "error", why);
}

static void follow_mission(Work *work)
{
	_cleanup_json_ Json *result = NULL;
	const char *status;

	do {
		Json *params = naming("mission_id", json_get_string(work->box, "mission_id"));

		json_set_integer(params, "timeout_ms", HOUR_MS);
		json_free(result);
		result = call(work, OPERATION_MISSION_WAIT, "", params);
		status = json_get_string(json_get(result, "mission"), "status");
	} while (text_equal(status, "pending") || text_equal(status, "active"));
	if (!result)
		return;
	const Json *mission = json_get(result, "mission");
	bool completed = text_equal(status, "completed");
	json_set_string(set_output(work, !completed), "stdout", json_get_string(mission, "answer") ?: "");
	box_copy(work->operation, result, "mission");
	_cleanup_free_ char *why = xasprintf("the mission ended as %s: %s", status,
					     json_get_string(mission, "detail") ?: "no cause was given");
	if (!completed)
		json_set_string(work->operation, "error", why);
}

static const Json *tunnel_of(const Work *work)
{
	return box_find_tunnel(work->box, json_get_string(work->operation, "tunnel_id"));
}

static void expose(Work *work)
{
	if (tunnel_of(work))
		open_tunnel(work, tunnel_of(work));
}

static void unexpose(Work *work)
{
	const Json *tunnel = tunnel_of(work);
	const char *share = json_get_string(tunnel, "share_id");

	if (!tunnel)
		return;
	Json *params = share ? listing("shares", share) : naming("session", work->box_id);
	if (!share) {
		json_set_integer(params, "port", json_get_integer(tunnel, "container_port"));
		json_set_boolean(params, "close", true);
	}
	if (command(work, share ? OPERATION_SHARE_RM : OPERATION_PORT, "close", params, true))
		json_set_string(json_append(work->tunnels, json_copy(tunnel)), "state", "removed");
}

static void delete_box(Work *work)
{
	const char *mission = json_get_string(work->box, "mission_id");

	/* One that has ended refuses, and that is as good. */
	if (mission)
		command(work, OPERATION_MISSION_CANCEL, "", naming("mission_id", mission), true);
	json_free(TAKE_POINTER(work->failure));
	if (box_has_session(work->supervisor, work->box))
		command(work, OPERATION_DISCARD, "discard", listing("sessions", work->box_id), true);
}

static const WorkKind kinds[] = {
	{ .name = "create", .perform = create, .phase = "creating" },
	{ .name = "exec", .perform = execute, .needs_box = true },
	{ .name = "agent", .perform = follow_mission, .needs_box = true },
	{ .name = "expose", .perform = expose, .needs_box = true },
	{ .name = "unexpose", .perform = unexpose, .needs_box = true },
	{ .name = "delete", .perform = delete_box, .phase = "stopping" },
};

const WorkKind *work_kind(const Work *work)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_equal(kinds[i].name, json_get_string(work->operation, "kind")))
			return &kinds[i];
	return NULL;
}
