/*
 * The handlers, one for each operation of the catalog. A handler runs in a job, with checked arguments. It fills in
 * the request's `result` and returns 0, or fails, or returns REQUEST_PASSED_ON.
 */
#pragma once

#include "src/supervisor/request.h"

/* What a token without `admin` may do with an operation of one of its groups. See access/guard.h. */
typedef struct Permit {
	/* Those of the operation's own that it may give, ending with NULL. Without this list it may not call at all. */
	const char *const *arguments;
	/* Of a global operation: its handler keeps tenants apart, by guard_reaches(). Else no tenant's token calls it.
	 */
	bool minds_tenants;
	bool any_group; /* it changes nothing, and every token needs it */
} Permit;

#define PERMIT(...) .permit.arguments = ((const char *const[]){ __VA_ARGS__, NULL })
#define PERMIT_NO_ARGUMENTS .permit.arguments = ((const char *const[]){ NULL })

typedef struct Route {
	Handler *handler;
	bool creates; /* a directory that has no sandbox gets one */
	bool needs_no_settings; /* so that a fault in them cannot keep the user from stopping things */
	bool leaves_no_trace; /* after a crash nothing tells whether it was done, so a retry must not do it */
	Permit permit; /* unless access/permits.c has one for it */
} Route;

/* Each by OperationId, in the directory of its name. */
extern const Route exec_routes[OPERATION_COUNT];
extern const Route files_routes[OPERATION_COUNT];
extern const Route journal_routes[OPERATION_COUNT];
extern const Route usage_routes[OPERATION_COUNT];
extern const Route manage_routes[OPERATION_COUNT];
extern const Route network_routes[OPERATION_COUNT];
extern const Route ports_routes[OPERATION_COUNT];
extern const Route limits_routes[OPERATION_COUNT];
extern const Route image_routes[OPERATION_COUNT];
extern const Route agent_routes[OPERATION_COUNT];
extern const Route provenance_routes[OPERATION_COUNT];
extern const Route fork_routes[OPERATION_COUNT];
extern const Route export_routes[OPERATION_COUNT];
extern const Route git_routes[OPERATION_COUNT];

/* op_run.c */
Handler op_run;
/* op_commands.c */
Handler op_ps, op_logs, op_attach, op_wait, op_kill;
/* Answers @request as `wait` for the command with this id would; at once if @detached. */
int op_wait_for(Request *request, const char *id, bool detached, Error *error);
/* op_sessions.c */
Handler op_ls, op_restore;
/* repair/ */
Handler op_discard, op_conflicts, op_resolve;
/* op_update.c */
Handler op_update;
/* op_review.c */
Handler op_status, op_diff, op_history;
/* op_merge.c */
Handler op_publish, op_apply, op_sync;
/* op_system.c */
Handler op_gc, op_sandbox_ls, op_sandbox_rm, op_doctor, op_shutdown;
