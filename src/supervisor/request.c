#include "src/supervisor/request.h"

#include <stdio.h>

#include "src/base/clock.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/catalog/access.h"
#include "src/catalog/protocol.h"
#include "src/supervisor/registry.h"

#define PROGRESS_AFTER_MS 500
#define PROGRESS_EVERY_MS 100
#define WARNINGS_MAX 100

static Json *new_message(void)
{
	Json *message = json_new(JSON_OBJECT);

	json_set_string(message, "jsonrpc", "2.0");
	return message;
}

/* Takes over @params. */
void request_notify(Request *request, const char *method, Json *params)
{
	_cleanup_json_ Json *message = new_message();

	json_set_string(message, "method", method);
	json_set(message, "params", params);
	if (!request->connection || !request->id)
		return;
	json_set(params, "request", json_copy(request->id));
	connection_send(request->connection, message);
}

void request_started(Request *request, const char *session, uint32_t number, bool terminal, bool settles)
{
	if (request->stream < 0)
		return;
	_cleanup_free_ char *id = xasprintf("%s:%u", session, number);
	Json *params = json_new(JSON_OBJECT);
	json_set_string(params, "id", id);
	json_set_string(params, "session", session);
	json_set_boolean(params, "terminal", terminal);
	json_set_boolean(params, "settles", settles);
	request_notify(request, NOTIFICATION_STARTED, params);
}

static void on_warning(void *context, const char *text)
{
	Request *request = context;

	if (request->warnings.count >= WARNINGS_MAX || strlist_contains(&request->warnings, text))
		return;
	strlist_add(&request->warnings, text);
	/* The client of a stream may not wait for the answer. */
	if (request->stream >= 0) {
		Json *params = json_new(JSON_OBJECT);
		json_set_string(params, "message", text);
		request_notify(request, NOTIFICATION_WARNING, params);
	}
}

static void on_progress(void *context, const char *text, uint64_t done, uint64_t total)
{
	Request *request = context;
	int64_t now = monotonic_ms();

	if (now < request->next_progress_ms)
		return;
	request->next_progress_ms = now + PROGRESS_EVERY_MS;
	Json *params = json_new(JSON_OBJECT);
	json_set_string(params, "message", text);
	json_set_integer(params, "done", (int64_t)done);
	json_set_integer(params, "total", (int64_t)total);
	request_notify(request, NOTIFICATION_PROGRESS, params);
}

static int on_begin_phase(void *request, const char *name)
{
	return trace_begin_span(((Request *)request)->trace, name);
}

static void on_end_phase(void *request, int number)
{
	trace_end_span(((Request *)request)->trace, number);
}

Request *request_new(Supervisor *supervisor, Connection *connection)
{
	Request *request = xmalloc(sizeof(Request));

	*request = (Request){
		.supervisor = supervisor,
		.references = 1,
		.connection = connection ? connection_ref(connection) : NULL,
		.stream = -1,
		.operation_id = random_hex(16),
		.caller = { .operation = request->operation_id.text,
			    .warn = on_warning,
			    .progress = on_progress,
			    .begin_phase = on_begin_phase,
			    .end_phase = on_end_phase,
			    .context = request },
		.arrived_us = monotonic_us(),
		.result = json_new(JSON_OBJECT),
		.next_progress_ms = monotonic_ms() + PROGRESS_AFTER_MS,
	};
	return request;
}

Request *request_new_internal(Sandbox *sandbox, StringList *environment, const char *operation_id)
{
	Request *request = request_new(sandbox->supervisor, NULL);

	request->sandbox = sandbox_ref(sandbox);
	if (environment && environment->count > 0)
		request->environment = TAKE_STRUCT(*environment);
	else
		strlist_add_all(&request->environment, &sandbox->supervisor->environment);
	if (operation_id) {
		snprintf(request->operation_id.text, sizeof(request->operation_id.text), "%s", operation_id);
		request->trace = ledger_take_over(sandbox->supervisor->ledger, operation_id);
	}
	return request;
}

int request_load_settings(Request *request, Error *error)
{
	request->settings = sandbox_settings(request->sandbox, &request->environment, error);
	if (!request->settings)
		return -1;
	request->caller.policy = &request->settings->policy;
	return 0;
}

const Json *request_access(const Request *request)
{
	const Json *access = json_get(request->params, ACCESS_ARGUMENT);

	return access && access->type != JSON_NULL ? access : NULL;
}

void request_tell_once(Request *request, const char *key, const char *secret)
{
	if (!request->told_once)
		request->told_once = json_new(JSON_OBJECT);
	json_set_string(request->told_once, key, secret);
}

TraceOwner request_owner(const Request *request)
{
	return (TraceOwner){ request->sandbox, json_get_string(request->params, "confined_to") };
}

void request_enter_trace(Request *request)
{
	trace_enter(request->trace, request->operation_id.text, json_get_string(request->params, "idempotency_key"),
		    request_owner(request));
}

/* Records how a client's call ended. @outcome is its result or its failure, or NULL if it gets no answer. */
static void conclude(Request *request, bool succeeded, const Json *outcome)
{
	waiting_remove(request);
	if (!request->operation || !request->operation->mutates)
		return;
	request_enter_trace(request);
	trace_finish(request->trace, succeeded, outcome);
	idempotency_release(&request->key, succeeded, outcome);
	waiting_wake(request->supervisor->waiting, request->supervisor->ledger);
}

void request_free(Request *request)
{
	conclude(request, false, NULL);
	request_unref(request);
}

Request *request_ref(Request *request)
{
	request->references++;
	return request;
}

void request_unref(Request *request)
{
	if (--request->references > 0)
		return;
	if (request->waiter.wait.release)
		request->waiter.wait.release(request->waiter.wait.context);
	if (request->deliver)
		request->deliver(request->recipient, NULL);
	json_free(request->waiter.early_cancels);
	trace_unref(request->trace);
	if (request->connection)
		connection_unref(request->connection);
	json_free(request->id);
	json_free(request->params);
	json_free(request->result);
	json_free(request->told_once);
	json_free(request->details);
	close_fd(&request->stream);
	strlist_clear(&request->environment);
	strlist_clear(&request->warnings);
	settings_unref(request->settings);
	sandbox_unref(request->sandbox);
	free(request->directory);
	free(request);
}

static void answer(Request *request, const char *key, Json *value)
{
	_cleanup_json_ Json *message = new_message();
	bool wanted = request->id != NULL;

	if (wanted)
		json_set(message, "id", json_copy(request->id));
	json_set(message, key, value);
	if (wanted && request->connection)
		connection_send(request->connection, message);
	if (request->deliver)
		TAKE_POINTER(request->deliver)(request->recipient, message);
	request_unref(request);
}

void request_succeed(Request *request)
{
	StringList *warnings = &request->warnings;

	json_get_strings(request->result, "warnings", warnings);
	json_set(request->result, "warnings", json_new_strings(warnings));
	if (request->operation->mutates)
		json_set_string(request->result, "operation_id", request->operation_id.text);
	ledger_count(request->supervisor->ledger, request->operation, false);
	FAULT_POINT("call.done");
	conclude(request, true, request->result);
	json_set_all(request->result, request->told_once);
	FAULT_POINT("call.answering");
	answer(request, "result", TAKE_POINTER(request->result));
}

Json *request_failure(Request *request, const Error *error)
{
	_cleanup_json_ Json *details = TAKE_POINTER(request->details);
	Json *failure = json_from_error(error);

	json_set_all(failure, details);
	return failure;
}

void request_fail(Request *request, int rpc_code, const Error *error)
{
	Json *failure = json_new(JSON_OBJECT);

	json_set_integer(failure, "code", rpc_code);
	json_set_string(failure, "message", error->message);
	Json *data = json_set(failure, "data", request_failure(request, error));
	if (request->warnings.count > 0)
		json_set(data, "warnings", json_new_strings(&request->warnings));
	ledger_count(request->supervisor->ledger, request->operation, error->code != ERROR_CANCELLED);
	conclude(request, false, data);
	answer(request, "error", failure);
}

const char *request_variable(const Request *request, const char *name)
{
	const char *value = strlist_find_variable(&request->environment, name);

	if (!value)
		value = strlist_find_variable(&request->supervisor->environment, name);
	return value ? value : "";
}

const char *request_directory(const Request *request)
{
	const char *checkout = request->sandbox->path;

	if (!request->sandbox->has_checkout)
		return checkout;
	return request->directory && path_below(request->directory, checkout) ? request->directory : checkout;
}

char *request_path(const Request *request, const char *given, Error *error)
{
	_cleanup_free_ char *absolute = path_absolute(request_directory(request), given);
	const char *path = path_below(absolute, request->sandbox->path);

	if (path && *given)
		return xstrdup(path);
	error_set(error, ERROR_USAGE, "'%s' is not within the project, %s", given, request->sandbox->path);
	return NULL;
}

int request_paths(const Request *request, const char *name, StringList *paths, Error *error)
{
	JSON_FOREACH(item, json_get(request->params, name)) {
		char *path = request_path(request, item->string, error);

		if (!path)
			return -1;
		strlist_take(paths, path);
	}
	strlist_sort_paths(paths);
	return 0;
}

const StringList *request_if_taking(const Request *request, const char *side, const StringList *paths)
{
	return text_equal(json_get_string(request->params, "take"), side) ? paths : NULL;
}

int request_sync(Request *request, const SyncOptions *options, SyncResult *result, Error *error)
{
	Sandbox *sandbox = request->sandbox;
	LayerId last_layer = sandbox->stack->last_layer;

	if (sandbox_check_alive(sandbox, error) < 0)
		return -1;
	if (sandbox->queue.holds_head && !options->thorough) {
		caller_warn(&request->caller, "the checkout's edits of the last moments are taken in once the check "
					      "that is running has ended");
		return 0;
	}
	int synced = sync_checkout(sandbox->stack, sandbox->checkout, options, &request->caller, result, error);
	if (sandbox->stack->last_layer != last_layer)
		sandbox_want_tidy(sandbox, TIDY_FLUSH | TIDY_COLLECT);
	if (synced < 0)
		return -1;
	return sandbox->ready ? 0 : registry_mark_ready(request->supervisor->registry, sandbox, error);
}

void request_try_sync(Request *request)
{
	Error error;

	if (request_sync(request, &(SyncOptions){ 0 }, NULL, &error) < 0)
		caller_warn(&request->caller, "the checkout's edits are not taken in: %s", error.message);
}
