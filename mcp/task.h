/*
 * One tools/call in flight. Each of its operations has a connection of its own: calls never queue behind each
 * other's bytes, a restarted supervisor is simply found again, and an idle server keeps no supervisor alive.
 */
#pragma once

#include "mcp/tools.h"
#include "src/client/call.h"

typedef struct Task {
	Json *id;
	const Tool *tool;
	Errand *errand; /* of a mapped tool */
	const MappedResource *resource; /* which that errand reads, in place of a tool */
	Json *params; /* of the call under way */
	bool stateless; /* the request is of a revision with no handshake */
	bool cancelled;
	Call call;

	Json *progress_token; /* NULL if the client wants no progress */
	char *news; /* from the supervisor, and not yet passed on */
	int64_t started_ms;
	int64_t progress_due_ms;
	int64_t progress_count;
} Task;

/* @progress_token may be NULL. */
Task *task_new(const Instance *instance, const Tool *tool, const Json *id, const Json *progress_token);
void task_free(Task *task);

/* A new task gets one of these two, which take over their last argument. */
void task_call(Task *task, const Operation *operation, Json *params);
void task_run(Task *task, Errand *errand);
/* Makes an errand's next call once the last is over. True if the task is over. */
bool task_advance(Task *task);

/* The supervisor stops waiting, if that is what it does. The task lasts until it has answered, and calls no more. */
void task_cancel(Task *task);
/* The params of a progress notification if one is due, else NULL. */
Json *task_take_progress(Task *task, int64_t now_ms);
/* The result of tools/call, once the task is over. */
Json *task_take_answer(Task *task, const ToolSet *tools);
