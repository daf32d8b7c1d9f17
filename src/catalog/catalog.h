/*
 * The catalog: every operation, declared once. Argument checks, the command line, help and the reference all come
 * from these tables, and the supervisor has one handler for each OperationId.
 */
#pragma once

#include "src/base/json.h"

#define SESSION_NAME_MAX 64

typedef enum OperationId {
	OPERATION_RUN,
	OPERATION_LS,
	OPERATION_STATUS,
	OPERATION_DIFF,
	OPERATION_PUBLISH,
	OPERATION_UPDATE,
	OPERATION_APPLY,
	OPERATION_SYNC,
	OPERATION_DISCARD,
	OPERATION_RESTORE,
	OPERATION_HISTORY,
	OPERATION_PS,
	OPERATION_LOGS,
	OPERATION_ATTACH,
	OPERATION_WAIT,
	OPERATION_KILL,
	OPERATION_GC,
	OPERATION_SANDBOX_LS,
	OPERATION_SANDBOX_RM,
	OPERATION_DOCTOR,
	OPERATION_SHUTDOWN,
	OPERATION_COUNT,
} OperationId;

typedef enum OperationGroup {
	GROUP_RUNTIME,
	GROUP_MANAGEMENT,
	GROUP_OBSERVABILITY,
} OperationGroup;

typedef enum ValueType {
	VALUE_BOOLEAN,
	VALUE_INTEGER,
	VALUE_STRING,
	VALUE_DURATION, /* an integer of milliseconds; "90s" on the command line */
	VALUE_NAME, /* of a session */
	VALUE_PATH, /* absolute, or relative to the request's `directory` */
	VALUE_OBJECT, /* in results only */
} ValueType;

/* How an argument is given on the command line. */
typedef enum ArgumentForm {
	FORM_FLAG,
	FORM_WORD, /* by position. A list takes all the words that are left, and all after "--" */
	FORM_COMMAND, /* the first word ends the flags, and the rest are taken as they are */
	FORM_IMPLIED, /* the client works it out */
} ArgumentForm;

typedef struct Argument {
	const char *name;
	ValueType type;
	bool list;
	bool required;
	ArgumentForm form;
	const char *flag; /* without the dashes */
	char letter;
	const char *placeholder;
	const char *const *choices; /* ends with NULL */
	int64_t maximum; /* of a number, unless 0. None is negative */
	const char *excludes; /* an argument that cannot come with this one */
	const char *needs; /* one that must */
	const char *help;
} Argument;

typedef struct Field Field;
struct Field {
	const char *name;
	ValueType type;
	bool list;
	bool optional; /* may be missing or null */
	const Field *fields; /* of an object */
	const char *help;
};

/* Lists of arguments and of fields end with an item that has no name. */
typedef struct Operation {
	OperationId id;
	const char *name; /* the JSON-RPC method; on the command line, a space stands for the dot */
	OperationGroup group;
	bool mutates;
	bool global; /* acts on no one sandbox */
	bool streams; /* takes a command's stream as a descriptor; see src/base/stream.h */
	const char *summary;
	const char *help;
	const Argument *arguments;
	const Field *result;
} Operation;

extern const Operation catalog_operations[OPERATION_COUNT];
/* The members of a failure, besides those that json_from_error() gives. */
extern const Field catalog_failure_fields[];

const Operation *catalog_find(const char *name);
/* The operation's own arguments and then those that it shares with others; NULL past the end. */
const Argument *catalog_argument(const Operation *operation, size_t index);
/* ERROR_USAGE unless @params (NULL for none) are what the operation takes. A null counts as left out. */
int catalog_check(const Operation *operation, const Json *params, Error *error);
int catalog_check_name(const char *name, Error *error);
