/* Shared URLs, as the supervisor sees them. */
#include "src/supervisor/extension.h"

#include "src/http/share/config.h"
#include "src/http/share/routes.h"
#include "src/http/share/serving.h"

static void open_shares(Supervisor *supervisor)
{
	records_open(&supervisor->instance);
}

static int check_settings(Supervisor *supervisor, _unused_ const Settings *settings, Error *error)
{
	_cleanup_(share_config_clear) ShareConfig config = { 0 };

	return share_config_load(&supervisor->instance, &config, error);
}

static void examine(Supervisor *supervisor, Findings *findings)
{
	_cleanup_(share_list_clear) ShareList shares = { 0 };
	Error error;

	if (records_list(NULL, 0, &shares, &error) < 0)
		findings_add_failure(findings, supervisor->instance.state_directory, SHARES_FILE, &error);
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
	.check_settings = check_settings,
	.examine = examine,
	.close = close_shares,
};
