/* Joins boxes to the supervisor. */
#include "src/supervisor/extension.h"

#include "src/fleet/box/handlers.h"
#include "src/fleet/box/records.h"
#include "src/fleet/box/work.h"
#include "src/supervisor/access/permits.h"

/* wish.c bounds the values. */
#define PERMIT_NEW_BOX \
	"tenant", "project", "image_name", "network_mode", "tier", PERMIT_LIMITS, PERMIT_SITE, "labels", "wait"
#define PER_TENANT .permit.minds_tenants = true
#define BEGINS .leaves_no_trace = true, PER_TENANT

static const Route routes[OPERATION_COUNT] = {
	[OPERATION_BOX_CREATE] = { op_box_create, BEGINS, PERMIT(PERMIT_NEW_BOX, "env", "exposures", "command") },
	[OPERATION_BOX_AGENT] = { op_box_create, BEGINS,
				  PERMIT(PERMIT_NEW_BOX, "agent", "task", "timeout_ms", "arguments") },
	[OPERATION_BOX_EXEC] = { op_box_exec, BEGINS, PERMIT("box", "argv", "cwd", "env", "timeout_ms", "wait") },
	[OPERATION_BOX_EXPOSE] = { op_box_expose, BEGINS, PERMIT("box", "port", "subdomain", "wait") },
	[OPERATION_BOX_UNEXPOSE] = { op_box_unexpose, PER_TENANT, PERMIT("box", "tunnel", "wait") },
	[OPERATION_BOX_RM] = { op_box_rm, PER_TENANT, PERMIT("box", "wait") },
	[OPERATION_BOX_LS] = { op_box_ls, PER_TENANT, PERMIT("tenant", "all") },
	[OPERATION_BOX_INSPECT] = { op_box_inspect, PER_TENANT, PERMIT("box") },
	[OPERATION_BOX_OPERATION] = { op_box_operation, PER_TENANT, PERMIT("operation") },
	[OPERATION_BOX_WAIT] = { op_box_operation, PER_TENANT, PERMIT("operation", "timeout_ms") },
	[OPERATION_BOX_INFO] = { op_box_info, PER_TENANT, PERMIT_NO_ARGUMENTS },
};

static void close_records(_unused_ Supervisor *supervisor)
{
	box_records_close();
}

const Extension box_extension = {
	.routes = (const Route *const[]){ routes, NULL },
	.recover = box_work_recover,
	.examine = box_records_examine,
	.stop = box_work_stop,
	.close = close_records,
};
