/* Shared URLs, as the supervisor sees them. */
#include "src/supervisor/extension.h"

#include "src/http/share/routes.h"
#include "src/http/share/serving.h"

static void open_shares(Supervisor *supervisor)
{
	records_open(&supervisor->instance);
}

static void close_shares(_unused_ Supervisor *supervisor)
{
	records_close();
}

const Extension share_extension = {
	.routes = (const Route *const[]){ share_routes, NULL },
	.facilities = (const Facility *const[]){ &share_facility, NULL },
	.open = open_shares,
	.recover = serving_recover,
	.close = close_shares,
};
