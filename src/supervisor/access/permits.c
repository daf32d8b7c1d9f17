#include "src/supervisor/access/permits.h"

#define MAY(...) .arguments = ((const char *const[]){ __VA_ARGS__, NULL })
#define MAY_CALL .arguments = ((const char *const[]){ NULL })

/* By name, so that an operation or an argument that is added is refused until it is listed here. */
static const Permit permits[OPERATION_COUNT] = {
	[OPERATION_LS] = { MAY("closed") },
	[OPERATION_EVENTS] = { MAY_CALL },
	[OPERATION_SANDBOX_LS] = { MAY_CALL, .minds_tenants = true, .any_group = true },
};

const Permit *permit_of(const Operation *operation, const Route *route)
{
	return permits[operation->id].arguments ? &permits[operation->id] : &route->permit;
}
