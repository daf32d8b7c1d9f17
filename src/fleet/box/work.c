#include "src/fleet/box/work.h"

#include "src/catalog/access.h"
#include "src/fleet/box/allowance.h"
#include "src/fleet/box/describe.h"
#include "src/fleet/box/records.h"
#include "src/fleet/box/steps.h"

#define SAVE_PAUSE_MS (5 * SECOND_MS)

/* Under `box_lock`. */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct {
	Work **items;
	size_t count;
	size_t capacity;
} underway;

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

static int take_turn(Work *work, const WorkKind *kind, Error *error)
{
	HOLD(&box_lock);

	while (must_wait(work) && !work->supervisor->finished)
		pthread_cond_wait(&changed, &box_lock);
	if (work->supervisor->finished)
		return error_set(error, ERROR_CANCELLED, "the supervisor is exiting");
	if (!(work->box = box_load(work->supervisor, work->box_id, error)))
		return -1;
	if (!kind)
		return error_set(error, ERROR_UNSUPPORTED, "this version of ephrun does not know that operation");
	if (kind->needs_box && json_get_string(work->box, "failure"))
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
	const WorkKind *kind = work_kind(work);
	const char *phase = kind ? kind->phase : NULL;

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
	for (int tries = 0; !(work->failure && work_is_stopping(work)) && record_end(work, &error) < 0; tries++) {
		if (tries == 0)
			supervisor_log("cannot record the end of an operation on the box %s: %s", work->box_id,
				       error.message);
		if (work_is_stopping(work))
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
	const WorkKind *kind = work_kind(work);
	Error error;

	jobs_step_aside(supervisor->jobs);
	if (take_turn(work, kind, &error) < 0)
		work->failure = json_from_error(&error);
	else
		kind->perform(work);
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
	Json *operation = json_new(JSON_OBJECT);

	json_set_string(operation, "id", id);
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
