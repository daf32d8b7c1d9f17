#include "src/supervisor/manage/handlers.h"

const Route manage_routes[OPERATION_COUNT] = {
	[OPERATION_SANDBOX_CREATE] = { op_sandbox_create, .leaves_no_trace = true },
	[OPERATION_SANDBOX_INSPECT] = { op_sandbox_inspect },
	[OPERATION_DIRECTORIES] = { op_directories },
	[OPERATION_LAYERS] = { op_layers },
	[OPERATION_SQUASH] = { op_squash },
};
