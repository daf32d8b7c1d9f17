/*
 * One tools/call in flight. It has a connection of its own, for as long as it lasts: calls never queue behind each
 * other's bytes, a restarted supervisor is simply found again, and an idle server keeps no supervisor alive.
 */
#pragma once

#include "mcp/tools.h"
#include "src/client/call.h"

typedef struct Task {
	Json *id;
	const Tool *tool;
	Json *params;
	bool stateless; /* the request is of a revision with no handshake */
	bool cancelled;
	Call call;

	Json *progress_token; /* NULL if the client wants no progress */
	char *news; /* from the supervisor, and not yet passed on */
	int64_t started_ms;
	int64_t progress_due_ms;
	int64_t progress_count;
} Task;

/* Sends the call, and takes over @params. @progress_token may be NULL. */
Task *task_start(const Instance *instance, const Tool *tool, Json *params, const Json *id, const Json *progress_token);
void task_free(Task *task);

/* The supervisor stops waiting, if that is what it does. The task still lasts until it has answered. */
void task_cancel(Task *task);
/* The params of a progress notification if one is due, else NULL. */
Json *task_take_progress(Task *task, int64_t now_ms);
/* The result of tools/call, once the call is over. */
Json *task_take_answer(Task *task, const ToolSet *tools);
