#include "src/supervisor/journal/journal.h"

const Route journal_routes[OPERATION_COUNT] = {
	[OPERATION_EVENTS] = { op_events, .needs_no_settings = true },
	[OPERATION_TRACE] = { op_trace, .needs_no_settings = true },
	[OPERATION_OPERATION_SHOW] = { op_operation_show, .needs_no_settings = true },
	[OPERATION_OPERATION_WAIT] = { op_operation_wait, .needs_no_settings = true },
	[OPERATION_HEALTH] = { op_health },
	[OPERATION_DAEMON] = { op_daemon },
};
