#include "mcp/task.h"

#include "mcp/answer.h"
#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"

/* The least patient client gives up after a minute of silence. */
#define PROGRESS_INTERVAL_MS (10 * SECOND_MS)

static void note_progress(void *context, const char *method, const Json *params)
{
	Task *task = context;
	const char *message = json_get_string(params, "message");
	int64_t done = json_get_integer(params, "done");
	int64_t total = json_get_integer(params, "total");
	_cleanup_(buffer_clear) Buffer news = { 0 };

	if (!message || !task->progress_token || task->cancelled || !text_equal(method, NOTIFICATION_PROGRESS))
		return;
	buffer_append_text(&news, message);
	if (done > 0)
		buffer_printf(&news, ": %s", format_size((uint64_t)done).text);
	if (done > 0 && total > 0)
		buffer_printf(&news, " of %s", format_size((uint64_t)total).text);
	replace_string(&task->news, buffer_take(&news));
	task->progress_due_ms = 0;
}

Task *task_new(const Instance *instance, const Tool *tool, const Json *id, const Json *progress_token)
{
	Task *task = xmalloc(sizeof(Task));
	int64_t now_ms = monotonic_ms();

	*task = (Task){
		.id = json_copy(id),
		.tool = tool,
		.call = CALL_INIT(.instance = instance),
		.progress_token = progress_token ? json_copy(progress_token) : NULL,
		.started_ms = now_ms,
		.progress_due_ms = progress_token ? now_ms + PROGRESS_INTERVAL_MS : INT64_MAX,
	};
	return task;
}

void task_call(Task *task, const Operation *operation, Json *params)
{
	call_clear(&task->call);
	json_free(task->params);
	task->params = params;
	task->call = CALL_INIT(.instance = task->call.instance, .operation = operation, .params = params,
			       .notify = note_progress, .context = task);
	call_allow_repeats(&task->call, params, "");
	call_begin(&task->call, -1);
}

static void call_for_errand(Task *task)
{
	if (!task->errand->answer)
		task_call(task, catalog_get(task->errand->operation), TAKE_POINTER(task->errand->params));
}

void task_run(Task *task, Errand *errand)
{
	task->errand = errand;
	call_for_errand(task);
}

bool task_advance(Task *task)
{
	while (task->errand && !task->errand->answer && !task->cancelled && call_is_over(&task->call)) {
		errand_continue(task->errand, task->call.result, task->call.failure);
		call_for_errand(task);
	}
	return call_is_over(&task->call) || (task->errand && task->errand->answer);
}

void task_free(Task *task)
{
	call_clear(&task->call);
	if (task->errand)
		errand_free(task->errand);
	json_free(task->id);
	json_free(task->params);
	json_free(task->progress_token);
	free(task->news);
	free(task);
}

void task_cancel(Task *task)
{
	task->cancelled = true;
	task->progress_due_ms = INT64_MAX;
	call_cancel(&task->call);
}

Json *task_take_progress(Task *task, int64_t now_ms)
{
	if (now_ms < task->progress_due_ms)
		return NULL;
	_cleanup_free_ char *message =
		task->news ? TAKE_POINTER(task->news)
			   : xasprintf("still working after %s", format_duration(now_ms - task->started_ms).text);
	Json *params = json_new(JSON_OBJECT);

	json_set(params, "progressToken", json_copy(task->progress_token));
	/* It must grow with each notification, which bytes do not: they stand still, and start again with each phase.
	 */
	json_set_integer(params, "progress", ++task->progress_count);
	json_set_string(params, "message", message);
	task->progress_due_ms = now_ms + PROGRESS_INTERVAL_MS;
	return params;
}

static Json *describe_unknown_outcome(const Operation *operation)
{
	Error error;

	error_set(&error, ERROR_UNAVAILABLE, "the supervisor went away during %s, and the outcome is unknown",
		  operation->tool);
	if (operation->group == GROUP_RUNTIME)
		error_hint(&error, "sessions and their commands live on: see what was done with 'ephrun ps --all' and "
				   "'ephrun status NAME' before you call it again");
	else if (operation->group == GROUP_MISSIONS)
		error_hint(&error,
			   "missions live on: see what was done with 'ephrun mission ls' and 'ephrun project ls' "
			   "before you call it again");
	else
		error_hint(&error, "see what was done with 'ephrun sandbox ls' and 'ephrun sandbox inspect' before you "
				   "call it again");
	return json_from_error(&error);
}

Json *task_take_answer(Task *task, const ToolSet *tools)
{
	Call *call = &task->call;

	if (task->errand)
		return TAKE_POINTER(task->errand->answer);
	if (call->result)
		return answer_result(tools, task->tool, task->params, TAKE_POINTER(call->result));
	if (call->lost && call->operation->mutates)
		return answer_failure(tools, task->tool, describe_unknown_outcome(call->operation));
	return answer_failure(tools, task->tool, TAKE_POINTER(call->failure));
}
