/*
 * The supervisor's socket: JSON-RPC 2.0, one message a line. A method is an operation of the catalog, and its params
 * are that operation's arguments. A failure's `data` is the object that json_from_error() gives, with the members of
 * catalog_failure_fields. A descriptor comes by SCM_RIGHTS with the first byte of its request.
 *
 * Requests on one connection may overlap. Before its answer, a request may cause notifications, whose params hold its
 * id as `request`.
 */
#pragma once

#include "src/base/macro.h"

#define PROTOCOL_REQUEST_MAX (4 * MIB)

/* {"message", "done", "total"}: long work, such as the first snapshot. Amounts are bytes; `total` 0 is unknown. */
#define NOTIFICATION_PROGRESS "progress"
/* {"message"}: something for the user that should not wait for the answer. It is in the answer's `warnings` too. */
#define NOTIFICATION_WARNING "warning"
/* {"blocked"}, as in the answer of `run`: what the network has refused while its command runs. Items may recur. */
#define NOTIFICATION_BLOCKED "blocked"
/*
 * {"id", "session", "terminal", "settles"}: the stream is on its way to init. Unless `settles`, the answer will say
 * nothing for people that the stream does not, and the client need not wait for it.
 */
#define NOTIFICATION_STARTED "started"

/*
 * From the client, {"request"}: its request with that id, an integer or a string, fails as ERROR_CANCELLED if it is
 * waiting or comes to wait. Work is never cut short, so the request may still get its ordinary answer.
 */
#define NOTIFICATION_CANCEL "cancel"

/* An idempotency key that starts so is known to one process alone: if that hangs up, nobody is left to want the call.
 */
#define PRIVATE_KEY_PREFIX "~"

/* The sessions of one `run -n` are named by this prefix, a hexadecimal tag, a dash and a number from 1. */
#define ATTEMPT_PREFIX "try-"
#define ATTEMPT_TAG_DIGITS 6
#define FORKS_AT_ONCE_MAX 64

enum {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_OPERATION_FAILED = -32000,
};

/*
 * `ephrund --ready-fd N` writes one line to N and closes it: an empty one once a supervisor (it, or another) accepts
 * connections, or else a failure object. It leaves the caller's session and streams by itself.
 */
#define SUPERVISOR_READY_OPTION "--ready-fd"
