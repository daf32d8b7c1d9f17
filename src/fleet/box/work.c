#include "src/fleet/box/work.h"

#include <inttypes.h>

#include "src/catalog/access.h"
#include "src/fleet/box/allowance.h"
#include "src/fleet/box/describe.h"
#include "src/fleet/box/records.h"
#include "src/supervisor/own_call.h"

#define MISSION_POLL_MS 50
#define SAVE_PAUSE_MS (5 * SECOND_MS)

typedef struct Work {
	Supervisor *supervisor;
	/* These two never change, so that other jobs can read them. */
	char *box_id;
	Json *order;
	Json *operation;
	Json *environment; /* the caller's, which is never stored; or NULL */
	Json *box; /* as it was when the work began */
	Json *news; /* members for the box */
	Json *tunnels; /* those of the box that have changed */
	Json *failure;
} Work;

/* Under `box_lock`. */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct {
	Work **items;
	size_t count;
	size_t capacity;
} underway;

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

static bool is_stopping(const Work *work)
{
	return work->supervisor->finished || work->supervisor->stopping;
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

		if (text_equal(status, "failed") || text_equal(status, "interrupted") || is_stopping(work)) {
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
		if (!is_stopping(work))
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

static const struct {
	const char *kind;
	void (*perform)(Work *work);
	bool needs_box; /* it fails if that could not be made */
	const char *phase; /* the box's, which it ends */
} kinds[] = {
	{ "create", create, false, "creating" }, { "exec", execute, true, NULL },
	{ "agent", follow_mission, true, NULL }, { "expose", expose, true, NULL },
	{ "unexpose", unexpose, true, NULL },	 { "delete", delete_box, false, "stopping" },
};

static size_t kind_of(const Work *work)
{
	size_t kind = 0;

	while (kind < ARRAY_SIZE(kinds) && !text_equal(kinds[kind].kind, json_get_string(work->operation, "kind")))
		kind++;
	return kind;
}

/* Everything waits for the box to be made, and a tunnel's end for its beginning. */
static bool must_wait(const Work *work)
{
	const char *tunnel = json_get_string(work->order, "after");

	ARRAY_FOREACH(other, &underway) {
		if (*other == work)
			return false;
		if (text_equal((*other)->box_id, work->box_id) &&
		    (json_get((*other)->order, "makes_box") ||
		     (tunnel && text_equal(tunnel, json_get_string((*other)->order, "opens")))))
			return true;
	}
	return false;
}

static int take_turn(Work *work, Error *error)
{
	HOLD(&box_lock);

	while (must_wait(work) && !work->supervisor->finished)
		pthread_cond_wait(&changed, &box_lock);
	if (work->supervisor->finished)
		return error_set(error, ERROR_CANCELLED, "the supervisor is exiting");
	if (!(work->box = box_load(work->supervisor, work->box_id, error)))
		return -1;
	if (kind_of(work) == ARRAY_SIZE(kinds))
		return error_set(error, ERROR_UNSUPPORTED, "this version of ephrun does not know that operation");
	if (kinds[kind_of(work)].needs_box && json_get_string(work->box, "failure"))
		return error_set(error, ERROR_FAILED, "the box could not be made: %s",
				 json_get_string(work->box, "failure"));
	json_set_string(work->operation, "state", "running");
	return box_save(work->supervisor, NULL, work->operation, NULL, error);
}

/* A tunnel that has failed or was removed leaves the box, and is then known to its operation alone. */
static void merge_tunnels(const Work *work, Json *box, Json *operation)
{
	_cleanup_json_ Json *changes = json_new(JSON_OBJECT);
	Json *kept = json_new(JSON_ARRAY);

	json_set(changes, "tunnels", json_copy(work->tunnels));
	JSON_FOREACH(old, json_get(box, "tunnels")) {
		const char *id = json_get_string(old, "id");
		const Json *tunnel = box_find_tunnel(changes, id) ?: old;
		const char *state = json_get_string(tunnel, "state");

		if (!json_get(box, "failure") && (text_equal(state, "active") || text_equal(state, "pending")))
			json_append(kept, json_copy(tunnel));
		else if (text_equal(id, json_get_string(operation, "tunnel_id")))
			json_set(operation, "tunnel", json_copy(tunnel));
	}
	json_set(box, "tunnels", kept);
}

static int record_end(const Work *work, Error *error)
{
	_cleanup_json_ Json *box = box_load(work->supervisor, work->box_id, error);
	_cleanup_json_ Json *operation = json_copy(work->operation);
	const char *phase = kind_of(work) < ARRAY_SIZE(kinds) ? kinds[kind_of(work)].phase : NULL;

	if (!box)
		return error->code == ERROR_NOT_FOUND ? 0 : -1;
	if (work->failure) {
		json_set_string(operation, "error", json_get_string(work->failure, "message"));
		json_set(operation, "failure", json_copy(work->failure));
	}
	json_set_string(operation, "state", json_get(operation, "error") ? "failed" : "succeeded");
	json_free(json_detach(operation, "order"));
	json_set_all(box, work->news);
	if (work->failure && json_get(work->order, "makes_box"))
		json_set_string(box, "failure", json_get_string(work->failure, "message"));
	if (phase && text_equal(json_get_string(box, "phase"), phase))
		json_free(json_detach(box, "phase"));
	merge_tunnels(work, box, operation);
	return box_save(work->supervisor, box, operation, NULL, error);
}

static void conclude(Work *work)
{
	HOLD(&box_lock);
	Error error;

	/* What has failed only since the supervisor is going is left to the next. A full disk is waited out. */
	for (int tries = 0; !(work->failure && is_stopping(work)) && record_end(work, &error) < 0; tries++) {
		if (tries == 0)
			supervisor_log("cannot record the end of an operation on the box %s: %s", work->box_id,
				       error.message);
		if (is_stopping(work))
			break;
		lock_wait_ms(&changed, &box_lock, SAVE_PAUSE_MS);
	}
	size_t kept = 0;
	ARRAY_FOREACH(other, &underway)
		if (*other != work)
			underway.items[kept++] = *other;
	underway.count = kept;
	if (kept == 0) {
		free(TAKE_POINTER(underway.items));
		underway.capacity = 0;
	}
	pthread_cond_broadcast(&changed);
}

static void work_free(Work *work)
{
	free(work->box_id);
	json_free(work->order);
	json_free(work->operation);
	json_free(work->environment);
	json_free(work->box);
	json_free(work->news);
	json_free(work->tunnels);
	json_free(work->failure);
	free(work);
}

static void run(void *argument)
{
	Work *work = argument;
	Supervisor *supervisor = work->supervisor;
	Error error;

	jobs_step_aside(supervisor->jobs);
	if (take_turn(work, &error) < 0)
		work->failure = json_from_error(&error);
	else
		kinds[kind_of(work)].perform(work);
	conclude(work);
	work_free(work);
	jobs_step_in(supervisor->jobs);
	waiting_wake(supervisor->waiting, &box_lock);
	supervisor->holds--;
	supervisor_want_tick(supervisor);
}

static void start(Supervisor *supervisor, const Json *operation, const Json *environment)
{
	Work *work = xmalloc(sizeof(Work));

	*work = (Work){ .supervisor = supervisor,
			.box_id = xstrdup(json_get_string(operation, "sandbox_id")),
			.order = json_copy(json_get(operation, "order")),
			.operation = json_copy(operation),
			.environment = environment && environment->type == JSON_ARRAY ? json_copy(environment) : NULL,
			.news = json_new(JSON_OBJECT),
			.tunnels = json_new(JSON_ARRAY) };
	*ARRAY_PUSH(&underway) = work;
	supervisor->holds++;
	jobs_add(supervisor->jobs, JOB_INTERNAL, run, work);
}

Json *box_new_operation(const Request *request, const Json *box, const char *kind)
{
	_cleanup_free_ char *id = box_new_id();
	Json *operation = naming("id", id);
	Json *order = json_set(operation, "order", json_new(JSON_OBJECT));

	json_set_string(operation, "sandbox_id", json_get_string(box, "id"));
	json_set_string(operation, "kind", kind);
	json_set_string(operation, "state", "pending");
	json_set_string(order, "tenant", box_tenant(box));
	box_copy(order, request->params, ACCESS_ARGUMENT);
	box_copy(order, request->params, "confined_to");
	box_copy(order, request->params, "granted_env");
	return operation;
}

static int check_room(const Json *operation, Error *error)
{
	Allowance allowance = { json_get_string(json_get(operation, "order"), "tenant"), "operations under way",
				.most = BOX_UNFINISHED_MAX };
	size_t alike = 0;

	ARRAY_FOREACH(work, &underway) {
		alike += text_equal((*work)->box_id, json_get_string(operation, "sandbox_id"));
		allowance_count(&allowance, json_get_string((*work)->order, "tenant"));
	}
	/* It is the way to end the others. */
	if (text_equal(json_get_string(operation, "kind"), "delete") && alike / 2 < BOX_UNFINISHED_EACH_MAX)
		return 0;
	if (alike >= BOX_UNFINISHED_EACH_MAX)
		error_set(error, ERROR_BUSY, "the box has %d operations under way, which is the most for a box",
			  BOX_UNFINISHED_EACH_MAX);
	else if (allowance_check(&allowance, ERROR_BUSY, error) == 0)
		return 0;
	return error_hint(error, "wait for one of them to end");
}

static void recover_once(Supervisor *supervisor)
{
	static bool recovered;
	Error error;

	if (TAKE(recovered, true))
		return;
	_cleanup_json_ Json *unfinished = box_load_unfinished(supervisor, &error);
	if (!unfinished)
		supervisor_log("cannot go on with the operations on boxes: %s", error.message);
	JSON_FOREACH(operation, unfinished)
		start(supervisor, operation, NULL);
}

int box_begin(Request *request, Json *box, Json *operation, Json *another, Error *error)
{
	/* Those of an earlier supervisor come first. */
	recover_once(request->supervisor);
	if (check_room(operation, error) < 0 || box_save(request->supervisor, box, operation, another, error) < 0)
		return -1;
	start(request->supervisor, operation, json_get(request->params, "environment"));
	if (another)
		start(request->supervisor, another, json_get(request->params, "environment"));
	return 0;
}

void box_work_recover(Supervisor *supervisor)
{
	HOLD(&box_lock);

	recover_once(supervisor);
}

void box_work_stop(_unused_ Supervisor *supervisor)
{
	HOLD(&box_lock);

	pthread_cond_broadcast(&changed);
}
