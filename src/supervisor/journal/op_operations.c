/* `trace`, `operation.show` and `operation.wait`: what became of one call. The ledger knows best, and then the store.
 */
#include "overlay/history.h"
#include "src/base/clock.h"
#include "src/supervisor/dispatch.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/render.h"

static Trace *find_trace(const Request *request, const char *name)
{
	return ledger_find(request->supervisor->ledger, name, request_owner(request));
}

int op_trace(Request *request, Error *error)
{
	const char *id = json_get_string(request->params, "trace_id");
	const char *name = text_equal(id, "last") ? NULL : id;
	_cleanup_(trace_unrefp) Trace *trace = find_trace(request, name);

	if (trace) {
		trace_describe_spans(trace, request->result);
		return 0;
	}
	if (name) {
		error_set(error, ERROR_NOT_FOUND, "there is no trace of '%.100s'", name);
		return error_hint(error, "only the latest mutations since the supervisor started have one; leave the "
					 "id out for the very latest");
	}
	json_set(request->result, "spans", json_new(JSON_ARRAY));
	json_set_integer(request->result, "omitted", 0);
	return 0;
}

static int describe_keyed(Db *db, const char *name, Json *result, Error *error)
{
	_cleanup_(keyed_call_clear) KeyedCall call = { 0 };
	int found = idempotency_find(db, name, &call, error);

	if (found <= 0)
		return found;
	json_set_string(result, "operation_id", call.id);
	json_set_string(result, "operation", call.operation);
	json_set_integer(result, "started_ms", call.started_ms);
	if (call.outcome) {
		json_set_string(result, "state", call.succeeded ? STATE_SUCCEEDED : STATE_FAILED);
		json_set_integer(result, "ended_ms", call.ended_ms);
		json_set(result, call.succeeded ? "result" : "failure", TAKE_POINTER(call.outcome));
	} else {
		json_set_string(result, "state", call.held ? STATE_RUNNING : STATE_INTERRUPTED);
	}
	return 0;
}

/* Makes @result that of a publish which ended so, as far as the records tell. */
static Json *set_publish_outcome(Json *result, const char *id, bool succeeded, int64_t time_ms)
{
	json_set_string(result, "operation_id", id);
	if (!json_get(result, "operation"))
		json_set_string(result, "operation", "publish");
	json_set_string(result, "state", succeeded ? STATE_SUCCEEDED : STATE_FAILED);
	json_set_integer(result, "ended_ms", time_ms);
	json_set_boolean(result, "abridged", true);
	return json_set(result, succeeded ? "result" : "failure", json_new(JSON_OBJECT));
}

static void take_revision(void *result, const RevisionRecord *record)
{
	Json *outcome = set_publish_outcome(result, record->operation, true, record->time_ms);

	json_set_string(outcome, "session", record->session);
	json_set_integer(outcome, "revision", record->revision);
}

static bool take_failure(void *result, const Event *event)
{
	Json *failure = set_publish_outcome(result, event->operation, false, event->time_ms);

	json_set_string(failure, "code", event->code);
	json_set_string(failure, "message", event->detail);
	return false;
}

static int describe_publish(const Stack *stack, const char *id, Json *result, Error *error)
{
	const EventFilter failures = { .last = INT64_MAX, .name = "publish.*", .operation = id, .newest_first = true };
	_cleanup_(changes_clear) ChangeSet changes = { 0 };
	Revision revision;

	if (history_find_publish(stack, id, &revision, &changes, error) < 0)
		return -1;
	if (revision == 0)
		return events_list(stack, &failures, take_failure, result, error);
	if (history_get(stack, revision, take_revision, result, error) < 0)
		return -1;
	if (json_get(result, "result"))
		json_set(json_get(result, "result"), "changes", render_changes(&changes, NULL));
	return 0;
}

static bool is_in_state(const Json *result, const char *state)
{
	return text_equal(json_get_string(result, "state"), state);
}

static int describe_operation(const Request *request, Json **result, Error *error)
{
	const char *name = json_get_string(request->params, "id");
	const Stack *stack = request->sandbox ? request->sandbox->stack : NULL;

	*result = json_new(JSON_OBJECT);
	/* The store is read first: a call that ends meanwhile is in the ledger by then, and not taken as interrupted.
	 */
	if (stack && describe_keyed(stack->db, name, *result, error) < 0)
		return -1;
	if (json_count(*result) == 0 && !request_owner(request).confined_to &&
	    describe_keyed(registry_db(request->supervisor->registry), name, *result, error) < 0)
		return -1;
	_cleanup_free_ char *id = xstrdup(json_count(*result) ? json_get_string(*result, "operation_id") : name);
	_cleanup_(trace_unrefp) Trace *trace = find_trace(request, id);
	if (trace && !is_in_state(*result, STATE_SUCCEEDED)) {
		json_free(TAKE(*result, json_new(JSON_OBJECT)));
		trace_describe_outcome(trace, *result);
		return 0;
	}
	if (stack && (json_count(*result) == 0 || is_in_state(*result, STATE_INTERRUPTED)) &&
	    describe_publish(stack, id, *result, error) < 0)
		return -1;
	if (json_count(*result) > 0)
		return 0;
	error_set(error, ERROR_NOT_FOUND, "no operation with the id or key '%.100s' is known", name);
	return error_hint(error,
			  "it never arrived, or is too old to be remembered; 'ephrun events' shows what was done");
}

int op_operation_show(Request *request, Error *error)
{
	json_free(TAKE_POINTER(request->result));
	if (describe_operation(request, &request->result, error) < 0)
		return -1;
	/* A token learns how a call ended, but what it answered only if it could have made that call. */
	if (!dispatch_may_call(request, json_get_string(request->result, "operation"))) {
		json_free(json_detach(request->result, "result"));
		json_free(json_detach(request->result, "failure"));
		json_set_boolean(request->result, "abridged", true);
	}
	return 0;
}

int op_operation_wait(Request *request, Error *error)
{
	const Json *timeout = json_get(request->params, "timeout_ms");
	const Wait wait = {
		.resume = dispatch_again,
		.deadline_ms =
			timeout && timeout->type == JSON_INTEGER ? request->arrived_us / 1000 + timeout->integer : 0,
		.topic = request->supervisor->ledger,
	};
	bool may_wait = !wait.deadline_ms || monotonic_ms() < wait.deadline_ms;

	request_wait(request, &wait);
	if (op_operation_show(request, error) < 0)
		return -1;
	return may_wait && is_in_state(request->result, STATE_RUNNING) ? REQUEST_PASSED_ON : 0;
}
