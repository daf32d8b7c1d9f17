#include "src/supervisor/usage/handlers.h"

const Route usage_routes[OPERATION_COUNT] = {
	[OPERATION_SNAPSHOT] = { op_snapshot },
	[OPERATION_RESOURCES] = { op_resources, .needs_no_settings = true },
	[OPERATION_CGROUP] = { op_cgroup, .needs_no_settings = true },
	[OPERATION_TOPOLOGY] = { op_topology, .needs_no_settings = true },
	[OPERATION_TOP] = { op_top, .needs_no_settings = true },
};
