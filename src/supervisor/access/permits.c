#include "src/supervisor/access/permits.h"

#define MAY(...) .arguments = ((const char *const[]){ __VA_ARGS__, NULL })
#define MAY_CALL .arguments = ((const char *const[]){ NULL })
#define PER_TENANT .minds_tenants = true

#define IN_SESSION "workspace_session_id"
#define BRANCHING "own_branch", "from"
#define BUDGET "budget_tokens", "budget_usd_millis"
#define MISSION_LIMITS "timeout_ms", "stall_ms", BUDGET
#define GRANT "merge_authority", BUDGET, "parallel_missions", "repositories"

/*
 * By name, so that an operation or an argument that is added is refused until it is listed here or in its route.
 * arguments.c and grants.c bound the values of some. What is left out on purpose, docs/tokens.md lists.
 */
static const Permit permits[OPERATION_COUNT] = {
	/* Runtime. */
	[OPERATION_RUN] = { MAY("session", "publish", "remove", "detach", "timeout_ms", "env", BRANCHING, PERMIT_LIMITS,
				"network", "isolation", PERMIT_SITE, "any_branch", "argv", "umask", "input", "terminal",
				"rows", "columns", "merge_output", "capture", "home_user") },
	[OPERATION_LS] = { MAY("closed") },
	[OPERATION_STATUS] = { MAY("session", "paths") },
	[OPERATION_DIFF] = { MAY("session", "paths") },
	[OPERATION_PUBLISH] = { MAY("session", "keep", "grace_s", "apply", "check", "include", "allow_revert",
				    "any_branch", "message", "paths", "reviewed") },
	[OPERATION_UPDATE] = { MAY("session", "all", "abort", "take", "any_branch", "paths") },
	[OPERATION_DISCARD] = { MAY("sessions", "all", "idle_ms", "grace_s") },
	[OPERATION_RESTORE] = { MAY("session", "as") },
	[OPERATION_PS] = { MAY("session", "all") },
	[OPERATION_LOGS] = { MAY("command", "tail", "from_byte") },
	[OPERATION_WAIT] = { MAY("command", "capture") },
	[OPERATION_KILL] = { MAY("command", "signal") },
	[OPERATION_SESSION_CREATE] = { MAY("network_profile", "name", BRANCHING, "no_own_branch", "lifetime_ms",
					   "labels", "home_user") },
	[OPERATION_EXEC] = { MAY("cmd", "argv", IN_SESSION, "cwd", "env", "tty", "stdin", "timeout_ms", "yield_time_ms",
				 "max_output_bytes", "wait", "split_output") },
	[OPERATION_COMMAND_WRITE] = { MAY("command_session_id", "stdin", "close_stdin", "yield_time_ms",
					  "max_output_bytes") },
	[OPERATION_COMMAND_READ] = { MAY("command_session_id", "start_offset", "skip_bytes", "limit",
					 "max_output_bytes") },
	[OPERATION_FILE_READ] = { MAY(IN_SESSION, "path", "offset", "limit", "byte_offset", "max_bytes", "encoding") },
	[OPERATION_FILE_WRITE] = { MAY(IN_SESSION, "path", "content", "encoding", "as", "mode") },
	[OPERATION_FILE_EDIT] = { MAY(IN_SESSION, "path", "edits") },
	[OPERATION_FILE_LIST] = { MAY(IN_SESSION, "path", "after", "limit") },
	[OPERATION_FILE_MKDIR] = { MAY(IN_SESSION, "path", "mode") },
	[OPERATION_FILE_REMOVE] = { MAY(IN_SESSION, "path", "recursive") },
	[OPERATION_FILE_RENAME] = { MAY(IN_SESSION, "path", "new_path", "overwrite") },
	[OPERATION_FILE_STAT] = { MAY(IN_SESSION, "path") },
	[OPERATION_ALLOW] = { MAY("session") },
	[OPERATION_PORT] = { MAY("session", "port", "close") },
	[OPERATION_PROFILES] = { MAY_CALL },
	[OPERATION_BLAME] = { MAY("path", "with_content") },
	[OPERATION_FORK] = { MAY("session", "forks") },
	[OPERATION_CHECKPOINT] = { MAY("session", "label", "list", "delete") },
	[OPERATION_ROLLBACK] = { MAY("session", "label") },
	[OPERATION_COMPARE] = { MAY("session", "other", "paths") },
	[OPERATION_KEEP] = { MAY("session") },

	/* Management. */
	[OPERATION_CHECK] = { MAY_CALL },
	[OPERATION_APPLY] = { MAY("dry_run", "markers", "take", "any_branch", "paths", "reviewed") },
	[OPERATION_SYNC] = { MAY("any_branch") },
	[OPERATION_GC] = { MAY("older_than_ms") },
	[OPERATION_CONFLICTS] = { MAY("session", "paths") },
	[OPERATION_SANDBOX_LS] = { MAY_CALL, PER_TENANT, .any_group = true },
	[OPERATION_SANDBOX_CREATE] = { MAY("workspace_root", "empty", "name", "tenant", "image", "count"), PER_TENANT },
	[OPERATION_SANDBOX_INSPECT] = { MAY_CALL },
	[OPERATION_SANDBOX_RM] = { MAY("id", "force"), PER_TENANT },
	[OPERATION_DIRECTORIES] = { MAY("path") },
	[OPERATION_SQUASH] = { MAY_CALL },
	[OPERATION_PRESETS] = { MAY("preset"), PER_TENANT },
	[OPERATION_LIMIT] = { MAY("session", PERMIT_LIMITS) },
	[OPERATION_EXTEND] = { MAY("session", "time_ms") },
	[OPERATION_PAUSE] = { MAY("session") },
	[OPERATION_RESUME] = { MAY("session") },
	[OPERATION_IMAGE_LS] = { MAY_CALL },
	[OPERATION_UNDO] = { MAY("revision", "session", "check", "message") },
	[OPERATION_EXPORT] = { MAY("session", "dest", "format") },

	/* Observability. */
	[OPERATION_HISTORY] = { MAY("limit") },
	[OPERATION_SHOW] = { MAY("revision", "paths") },
	[OPERATION_LAYERS] = { MAY_CALL },
	[OPERATION_EVENTS] = { MAY("name", "session", "since_ms", "last_n", "cursor", "wait_ms") },
	[OPERATION_TRACE] = { MAY("trace_id") },
	[OPERATION_OPERATION_SHOW] = { MAY("id") },
	[OPERATION_OPERATION_WAIT] = { MAY("id", "timeout_ms") },
	[OPERATION_HEALTH] = { MAY_CALL, PER_TENANT },
	[OPERATION_DAEMON] = { MAY_CALL },
	[OPERATION_SNAPSHOT] = { MAY_CALL },
	[OPERATION_RESOURCES] = { MAY("window_ms") },
	[OPERATION_CGROUP] = { MAY("scope", "window_ms") },
	[OPERATION_TOPOLOGY] = { MAY_CALL },
	[OPERATION_TOP] = { MAY("once") },

	/* Missions. */
	[OPERATION_MISSION_START] = { MAY("agent", "prompt", "slug", "track", "title", "model", "publish", "review",
					  "check", "skills", "instructions", "mcp_servers", MISSION_LIMITS, "session",
					  BRANCHING, "no_own_branch", PERMIT_LIMITS, "network", "isolation",
					  PERMIT_SITE) },
	[OPERATION_MISSION_LS] = { MAY("slug", "track", "status", "limit", "after"), PER_TENANT },
	[OPERATION_MISSION_SHOW] = { MAY("mission_id"), PER_TENANT },
	[OPERATION_MISSION_LOGS] = { MAY("mission_id", "cursor", "last_n", "wait_ms", "for_stream"), PER_TENANT },
	[OPERATION_MISSION_WAIT] = { MAY("mission_id", "timeout_ms"), PER_TENANT },
	[OPERATION_MISSION_SEND] = { MAY("mission_id", "text", BUDGET), PER_TENANT },
	[OPERATION_MISSION_CANCEL] = { MAY("mission_id"), PER_TENANT },
	[OPERATION_MISSION_RESUME] = { MAY("mission_id", "new_conversation", MISSION_LIMITS), PER_TENANT },
	[OPERATION_MISSION_RM] = { MAY("mission_id"), PER_TENANT },
	[OPERATION_PROJECT_CREATE] = { MAY("slug", "objective", "next_action", GRANT) },
	[OPERATION_PROJECT_LS] = { MAY("after"), PER_TENANT },
	[OPERATION_PROJECT_SHOW] = { MAY("slug"), PER_TENANT },
	[OPERATION_PROJECT_STATUS] = { MAY("slug", "mode", "blocker", "next_action", "objective"), PER_TENANT },
	[OPERATION_PROJECT_GRANT_SHOW] = { MAY("slug"), PER_TENANT },
	[OPERATION_PROJECT_GRANT] = { MAY("slug", GRANT, "no_repositories"), PER_TENANT },
	[OPERATION_PROJECT_PLAN] = { MAY("slug", "task_key", "title", "acceptance_command", "depends_on", "prompt",
					 "tasks", "remove"),
				     PER_TENANT },
	[OPERATION_PROJECT_TASKS] = { MAY("slug", "task_key", "after", "wait_ms"), PER_TENANT },
	[OPERATION_PROJECT_VERIFY] = { MAY("slug", "task_key", "timeout_ms"), PER_TENANT },
	[OPERATION_PROJECT_DECIDE] = { MAY("slug", "question", "rationale", "kind", "answer"), PER_TENANT },
	[OPERATION_PROJECT_ANSWER] = { MAY("slug", "decision", "answer"), PER_TENANT },
	[OPERATION_PROJECT_DECISIONS] = { MAY("slug", "status", "after"), PER_TENANT },
	[OPERATION_PROJECT_LINK] = { MAY("slug", "mission_id", "track"), PER_TENANT },
	[OPERATION_PROJECT_RM] = { MAY("slug"), PER_TENANT },
	[OPERATION_PROJECT_SAY] = { MAY("slug", "text"), PER_TENANT },
	[OPERATION_PROJECT_LOG] = { MAY("slug", "after", "last_n", "wait_ms"), PER_TENANT },
	[OPERATION_PROJECT_CONTROLLER_SHOW] = { MAY("slug", "wait_ms"), PER_TENANT },
	[OPERATION_PROJECT_CONTROLLER] = { MAY("slug", "command", "agent", "prompt", "model", "every_ms", "timeout_ms",
					       "wake", "remove", "wait_ms"),
					   PER_TENANT },
	[OPERATION_MODEL_LS] = { MAY_CALL },
	[OPERATION_LIBRARY_LS] = { MAY_CALL },
};

const Permit *permit_of(const Operation *operation, const Route *route)
{
	return permits[operation->id].arguments ? &permits[operation->id] : &route->permit;
}
