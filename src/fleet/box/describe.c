#include "src/fleet/box/describe.h"

#include "src/fleet/box/records.h"
#include "src/fleet/place/risk.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/manage/confine.h"
#include "src/supervisor/own_call.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/session_terms.h"

void box_copy(Json *to, const Json *from, const char *key)
{
	const Json *value = json_get(from, key);

	if (value && value->type != JSON_NULL)
		json_set(to, key, json_copy(value));
}

static Session *find_session(Supervisor *supervisor, const Json *box)
{
	Error ignored;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_id(supervisor->registry, json_get_string(box, "project"), &ignored);

	return sandbox && recovery_load(sandbox, &ignored) == 0 ? session_find(sandbox, json_get_string(box, "id"))
								: NULL;
}

bool box_has_session(Supervisor *supervisor, const Json *box)
{
	_cleanup_(session_unrefp) Session *session = find_session(supervisor, box);

	return session != NULL;
}

static void add_times(Json *item, const Json *record)
{
	box_set_time(item, "created_at", json_get_integer(record, "created_ms"));
	box_set_time(item, "updated_at", json_get_integer(record, "updated_ms"));
}

static void add_shared_url(Supervisor *supervisor, Json *tunnel)
{
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	Error ignored;

	jobs_step_aside(supervisor->jobs);
	_cleanup_json_ Json *all =
		BOX_CAN_SHARE ? own_call(supervisor, OPERATION_SHARE_LS, params, NULL, &ignored) : NULL;
	jobs_step_in(supervisor->jobs);
	JSON_FOREACH(share, json_get(all, "shares"))
		if (text_equal(json_get_string(share, "id"), json_get_string(tunnel, "share_id")))
			box_copy(tunnel, share, "url");
}

static Json *describe_tunnel(const Request *request, const Json *tunnel, bool has_session)
{
	Json *item = json_copy(tunnel);

	if (has_session && json_get(item, "share_id"))
		add_shared_url(request->supervisor, item);
	if (text_equal(json_get_string(item, "state"), "active") && (!has_session || !json_get(item, "url")))
		json_set_string(item, "state", has_session ? "expired" : "removed");
	/* As in `share ls`. It would lead a token into a box that it may not work in, and outlast that token. */
	if (json_get(item, "share_id") && guard_holds(request))
		json_free(json_detach(item, "url"));
	if (json_get_string(item, "url"))
		json_set_string(item, "public_url", json_get_string(item, "url"));
	return item;
}

Json *box_describe(const Request *request, const Json *box)
{
	static const char *const copied[] = {
		"risk_score", "node_id", "project", "spec", "command_operation_id", "mission_id", "failure",
	};
	_cleanup_(session_unrefp) Session *session = find_session(request->supervisor, box);
	_cleanup_(terms_clear) Terms terms = { 0 };
	const char *level = json_get_string(box, "isolation_level");
	int64_t expires_ms = json_get_integer(box, "created_ms") + json_get_integer(box, "ttl_ms");
	Json *item = json_new(JSON_OBJECT);
	Error ignored;

	box_copy(item, box, "id");
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		box_copy(item, box, copied[i]);
	/* From the record, since the session's lock may be held for long. */
	if (session && session_terms_load(session->sandbox->stack, session->id, &terms, &ignored) == 0) {
		level = isolation_name(MAX(terms.isolation, ISOLATION_STANDARD));
		expires_ms = terms.ttl_ms > 0 ? session->workspace.created_ms + terms.ttl_ms : expires_ms;
		json_set_integer(item, "risk_score", risk_assess(&terms).score);
		if (terms.node || json_get_string(box, "own_node"))
			json_set_string(item, "node_id", terms.node ?: json_get_string(box, "own_node"));
	}
	const char *settled = json_get(box, "failure")		  ? "failed"
			      : session && wall_ms() < expires_ms ? "running"
								  : "stopped";
	json_set_string(item, "state", json_get_string(box, "phase") ?: settled);
	json_set_string(item, "isolation", text_equal(level, "microvm") ? "microvm" : "container");
	json_set_string(item, "isolation_level", level);
	Json *tunnels = json_set(item, "tunnels", json_new(JSON_ARRAY));
	JSON_FOREACH(tunnel, json_get(box, "tunnels"))
		json_append(tunnels, describe_tunnel(request, tunnel, session));
	box_set_time(item, "expires_at", expires_ms);
	add_times(item, box);
	return item;
}

Json *box_describe_operation(const Json *operation)
{
	static const char *const copied[] = { "id",	 "sandbox_id", "kind",	  "state",	"output",  "error",
					      "failure", "mission",    "blocked", "limits_hit", "warnings" };
	Json *item = json_new(JSON_OBJECT);

	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		box_copy(item, operation, copied[i]);
	add_times(item, operation);
	return item;
}

bool box_is_in_reach(const Request *request, const Json *box)
{
	Error ignored;

	return confine_record(request, json_get_string(box, "project"), json_get_string(box, "checkout") ?: "",
			      &ignored) == 0;
}

Json *box_find(Request *request, const char *id, Error *error)
{
	lock_take(&box_lock);
	_cleanup_json_ Json *box = box_load(request->supervisor, id, error);
	pthread_mutex_unlock(&box_lock);

	if (!box || box_is_in_reach(request, box))
		return TAKE_POINTER(box);
	box_refuse_unknown("box", id, error);
	return NULL;
}

static Json *load_operation(Request *request, const char *id, Error *error)
{
	HOLD(&box_lock);

	return box_load_operation(request->supervisor, id, error);
}

static int look_again(Request *request, Error *error)
{
	_cleanup_free_ char *id = xstrdup(json_get_string(json_get(request->result, "operation"), "id"));

	return box_answer(request, id, true, error);
}

/* Of an agent, the answer has two operations. */
static int refresh_creation(Request *request, Error *error)
{
	const char *id = json_get_string(json_get(request->result, "create_operation"), "id");
	_cleanup_json_ Json *creation = id ? load_operation(request, id, error) : NULL;

	if (creation)
		json_set(request->result, "create_operation", box_describe_operation(creation));
	return id && !creation ? -1 : 0;
}

int box_answer(Request *request, const char *operation_id, bool waits, Error *error)
{
	int64_t timeout_ms =
		request->operation->id == OPERATION_BOX_WAIT ? json_get_integer(request->params, "timeout_ms") : 0;
	int64_t deadline_ms = timeout_ms > 0 ? request->arrived_us / 1000 + timeout_ms : 0;

	if (waits)
		request_wait(request, &(Wait){ .resume = look_again, .deadline_ms = deadline_ms, .topic = &box_lock });
	_cleanup_json_ Json *operation = load_operation(request, operation_id, error);
	_cleanup_json_ Json *box =
		operation ? box_find(request, json_get_string(operation, "sandbox_id"), error) : NULL;
	if (!box)
		return error->code == ERROR_NOT_FOUND ? box_refuse_unknown("operation", operation_id, error) : -1;
	json_set(request->result, "operation", box_describe_operation(operation));
	if (waits && !box_operation_has_ended(operation) && (!deadline_ms || monotonic_ms() < deadline_ms))
		return REQUEST_PASSED_ON;

	const Json *described = json_set(request->result, "sandbox", box_describe(request, box));
	const Json *tunnel = box_find_tunnel(described, json_get_string(operation, "tunnel_id"));
	if (tunnel || json_get(operation, "tunnel"))
		json_set(request->result, "tunnel", json_copy(tunnel ?: json_get(operation, "tunnel")));
	return refresh_creation(request, error);
}
