/*
 * The catalog: every operation, declared once. Argument checks, the command line, help and the reference all come
 * from these tables, and the supervisor has one handler for each OperationId.
 */
#pragma once

#include "src/base/json.h"

#define SESSION_NAME_MAX 64
#define SESSION_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define EXEC_OUTPUT_MAX 100000
#define EXEC_LINES_MAX 1000
#define EXEC_YIELD_MAX_MS 3600000
#define SANDBOX_CREATE_MAX 16
#define USAGE_WINDOW_MAX_MS 600000

typedef enum OperationId {
	OPERATION_RUN,
	OPERATION_LS,
	OPERATION_STATUS,
	OPERATION_DIFF,
	OPERATION_PUBLISH,
	OPERATION_CHECK,
	OPERATION_UPDATE,
	OPERATION_APPLY,
	OPERATION_SYNC,
	OPERATION_DISCARD,
	OPERATION_RESTORE,
	OPERATION_HISTORY,
	/* operations_commands.c */
	OPERATION_PS,
	OPERATION_LOGS,
	OPERATION_ATTACH,
	OPERATION_WAIT,
	OPERATION_KILL,
	/* operations_system.c */
	OPERATION_GC,
	OPERATION_SANDBOX_LS,
	OPERATION_SANDBOX_RM,
	OPERATION_DOCTOR,
	OPERATION_SHUTDOWN,
	/* operations_conflicts.c */
	OPERATION_CONFLICTS,
	OPERATION_RESOLVE,
	OPERATION_MERGETOOL,
	/* operations_exec.c */
	OPERATION_SESSION_CREATE,
	OPERATION_EXEC,
	OPERATION_COMMAND_WRITE,
	OPERATION_COMMAND_READ,
	OPERATION_SESSION_LIST,
	OPERATION_SESSION_RENEW,
	OPERATION_SESSION_SUSPEND,
	/* operations_files.c */
	OPERATION_FILE_READ,
	OPERATION_FILE_WRITE,
	OPERATION_FILE_EDIT,
	OPERATION_FILE_LIST,
	OPERATION_FILE_MKDIR,
	OPERATION_FILE_REMOVE,
	OPERATION_FILE_RENAME,
	OPERATION_FILE_STAT,
	OPERATION_CP,
	/* operations_journal.c */
	OPERATION_EVENTS,
	OPERATION_TRACE,
	OPERATION_OPERATION_SHOW,
	OPERATION_OPERATION_WAIT,
	OPERATION_HEALTH,
	OPERATION_DAEMON,
	/* operations_usage.c */
	OPERATION_SNAPSHOT,
	OPERATION_RESOURCES,
	OPERATION_CGROUP,
	OPERATION_TOPOLOGY,
	OPERATION_TOP,
	/* operations_manage.c */
	OPERATION_SANDBOX_CREATE,
	OPERATION_SANDBOX_INSPECT,
	OPERATION_DIRECTORIES,
	OPERATION_LAYERS,
	OPERATION_SQUASH,
	/* operations_network.c */
	OPERATION_ALLOW,

	/* operations_ports.c */
	OPERATION_PORT,
	OPERATION_PRESETS,

	/* operations_limits.c */
	OPERATION_LIMIT,
	OPERATION_EXTEND,
	OPERATION_PAUSE,
	OPERATION_RESUME,

	/* operations_image.c */
	OPERATION_IMAGE_IMPORT,
	OPERATION_IMAGE_PULL,
	OPERATION_IMAGE_COMMIT,
	OPERATION_IMAGE_LS,
	OPERATION_IMAGE_RM,

	/* operations_agent.c */
	OPERATION_AGENT,
	OPERATION_PROFILES,

	/* operations_provenance.c */
	OPERATION_BLAME,
	OPERATION_SHOW,
	OPERATION_UNDO,
	/* operations_fork.c */
	OPERATION_FORK,
	OPERATION_CHECKPOINT,
	OPERATION_ROLLBACK,
	OPERATION_COMPARE,
	OPERATION_KEEP,

	/* operations_export.c */
	OPERATION_EXPORT,

	/* operations_mission.c */
	OPERATION_MISSION_START,
	OPERATION_MISSION_LS,
	OPERATION_MISSION_SHOW,
	OPERATION_MISSION_LOGS,
	OPERATION_MISSION_WAIT,
	OPERATION_MISSION_SEND,
	OPERATION_MISSION_CANCEL,
	OPERATION_MISSION_RESUME,
	OPERATION_MISSION_RM,

	/* operations_directory.c */
	OPERATION_MISSION_SHELL,
	OPERATION_MISSION_EXPORT,

	/* operations_project.c */
	OPERATION_PROJECT_CREATE,
	OPERATION_PROJECT_LS,
	OPERATION_PROJECT_SHOW,
	OPERATION_PROJECT_STATUS,
	OPERATION_PROJECT_GRANT_SHOW,
	OPERATION_PROJECT_GRANT,
	OPERATION_PROJECT_PLAN,
	OPERATION_PROJECT_TASKS,
	OPERATION_PROJECT_VERIFY,
	OPERATION_PROJECT_DECIDE,
	OPERATION_PROJECT_ANSWER,
	OPERATION_PROJECT_DECISIONS,
	OPERATION_PROJECT_LINK,
	OPERATION_PROJECT_RM,

	/* operations_control.c */
	OPERATION_PROJECT_SAY,
	OPERATION_PROJECT_LOG,
	OPERATION_PROJECT_CONTROLLER_SHOW,
	OPERATION_PROJECT_CONTROLLER,

	/* operations_secret.c */
	OPERATION_SECRET_SET,
	OPERATION_SECRET_LS,
	OPERATION_SECRET_RM,

	/* operations_model.c */
	OPERATION_MODEL_LS,

	/* operations_library.c */
	OPERATION_LIBRARY_INIT,
	OPERATION_LIBRARY_LS,
	OPERATION_LIBRARY_ADD,
	OPERATION_LIBRARY_RM,
	OPERATION_LIBRARY_SYNC,

	/* operations_git.c */
	OPERATION_GIT_CLONE,
	OPERATION_GIT_INIT,
	OPERATION_GIT_STATUS,
	OPERATION_GIT_BRANCH,
	OPERATION_GIT_COMMIT,
	OPERATION_GIT_PULL,
	OPERATION_GIT_PUSH,

	/* operations_serve.c */
	OPERATION_SERVE,
	OPERATION_CONSOLE,

	/* operations_token.c */
	OPERATION_TOKEN_CREATE,
	OPERATION_TOKEN_LS,
	OPERATION_TOKEN_RM,

	/* operations_webhook.c */
	OPERATION_WEBHOOK_ADD,
	OPERATION_WEBHOOK_LS,
	OPERATION_WEBHOOK_RM,
	OPERATION_WEBHOOK_LOG,
	OPERATION_WEBHOOK_RETRY,
	OPERATION_FEED,

	/* operations_transfer.c */
	OPERATION_FILE_URL,
	OPERATION_FILE_DOWNLOAD,
	OPERATION_FILE_UPLOAD,

	/* operations_share.c */
	OPERATION_SHARE_CREATE,
	OPERATION_SHARE_LS,
	OPERATION_SHARE_RM,
	OPERATION_HTTP,

	/* operations_node.c */
	OPERATION_NODE_LS,
	OPERATION_NODE_DRAIN,
	OPERATION_NODE_RM,
	OPERATION_NODE_PING,

	/* operations_place.c */
	OPERATION_PLACE,
	OPERATION_QUOTA,

	/* operations_mirror.c */
	OPERATION_NODE_RECOVER,

	/* operations_driver.c */
	OPERATION_DRIVER_LS,

	/* operations_box.c */
	OPERATION_BOX_CREATE,
	OPERATION_BOX_EXEC,
	OPERATION_BOX_LS,
	OPERATION_BOX_INSPECT,
	OPERATION_BOX_RM,
	OPERATION_BOX_OPERATION,
	OPERATION_BOX_AGENT,
	OPERATION_BOX_WAIT,
	OPERATION_BOX_EXPOSE,
	OPERATION_BOX_UNEXPOSE,
	OPERATION_BOX_INFO,

	/* operations_hosts.c */
	OPERATION_MCP,
	OPERATION_SETUP,
	OPERATION_COUNT,
} OperationId;

typedef enum OperationGroup {
	GROUP_RUNTIME,
	GROUP_MANAGEMENT,
	GROUP_OBSERVABILITY,
	GROUP_MISSIONS,
} OperationGroup;

typedef enum ValueType {
	VALUE_BOOLEAN,
	VALUE_INTEGER,
	VALUE_STRING,
	VALUE_DURATION, /* an integer of milliseconds; "90s" on the command line */
	VALUE_SIZE, /* an integer of bytes; "2G" on the command line */
	VALUE_THOUSANDTHS, /* an integer; "1.5" on the command line is 1500 */
	VALUE_NAME, /* of a session */
	VALUE_PATH, /* absolute, or relative to the request's `directory` */
	VALUE_OBJECT,
	VALUE_BYTES, /* a string that may hold NULs, such as a file's content */
} ValueType;

/* How an argument is given on the command line. */
typedef enum ArgumentForm {
	FORM_FLAG,
	FORM_WORD, /* by position. A list takes all the words that are left, and all after "--" */
	FORM_COMMAND, /* the first word ends the flags, and the rest are taken as they are */
	FORM_IMPLIED, /* the client works it out */
} ArgumentForm;

typedef struct Argument Argument;
struct Argument {
	const char *name;
	ValueType type;
	bool list;
	bool required;
	bool positive; /* a number cannot be 0 */
	bool value_optional; /* of a flag: a value comes only after "=", and without one it is "" */
	ArgumentForm form;
	char letter;
	bool tool_takes_one; /* item of the list */
	bool not_in_tool;
	const char *flag; /* without the dashes */
	const char *placeholder;
	const char *const *choices; /* ends with NULL */
	int64_t maximum; /* of a number, unless 0. None is negative */
	const char *const *waived_by; /* arguments with which a required one may be left out; ends with NULL */
	const char *excludes; /* an argument that cannot come with this one */
	const char *needs; /* one that must */
	const Argument *members; /* of an object; with none, it may have any */
	const char *help;
	/* A tool takes each argument that is not FORM_IMPLIED, under this name if there is one. */
	const char *tool_name;
	const char *tool_help; /* where `help` speaks of the command line; "" where the name says it all */
};

typedef struct Field Field;
struct Field {
	const char *name;
	ValueType type;
	bool list;
	bool optional; /* may be missing or null */
	const Field *fields; /* of an object */
	const char *help;
};

/* Lists of arguments and of fields end with an item that has no name. packer.c lists every pointer here. */
typedef struct Operation {
	OperationId id;
	const char *name; /* the JSON-RPC method; on the command line, a space stands for the dot */
	OperationGroup group;
	bool mutates;
	bool global; /* acts on no one sandbox */
	bool streams; /* takes a command's stream as a descriptor; see src/base/stream.h */
	bool destructive; /* it can take away or overwrite what was there */
	bool key_in_tool; /* a model may give an idempotency key */
	bool no_command; /* it is for programs: the socket and MCP have it, and the command line does not */
	bool local; /* the opposite: `ephrun` does it itself, and the socket does not have it */
	const char *tool; /* its name in MCP, if it is a tool */
	const char *tool_help; /* for a model, which pays for each word in every conversation */
	const char *summary;
	const char *help;
	const Argument *arguments;
	const Field *result;
} Operation;

/* The members of a failure, besides those that json_from_error() gives. */
extern const Field catalog_failure_fields[];

/* Every operation in turn; NULL past the end. */
const Operation *catalog_at(size_t index);
const Operation *catalog_get(OperationId id);
const Operation *catalog_find(const char *name);
/* The operation's own arguments and then those that it shares with others; NULL past the end. */
const Argument *catalog_argument(const Operation *operation, size_t index);
const Argument *catalog_find_argument(const Operation *operation, const char *name);
/* ERROR_USAGE unless @params (NULL for none) are what the operation takes. A null counts as left out. */
int catalog_check(const Operation *operation, const Json *params, Error *error);
int catalog_check_name(const char *name, Error *error);
