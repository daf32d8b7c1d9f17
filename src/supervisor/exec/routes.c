#include "src/supervisor/exec/operations.h"

const Route exec_routes[OPERATION_COUNT] = {
	[OPERATION_SESSION_CREATE] = { op_session_create, .creates = true },
	[OPERATION_EXEC] = { op_exec, .creates = true },
	[OPERATION_COMMAND_WRITE] = { op_command_write, .leaves_no_trace = true, .needs_no_settings = true },
	[OPERATION_COMMAND_READ] = { op_command_read, .needs_no_settings = true },
};
