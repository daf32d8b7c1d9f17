/* Joins risk, placement and quotas to the supervisor, and tells the fleet what is taken here. */
#include "src/supervisor/extension.h"

#include "src/fleet/driver/driver.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/place/candidates.h"
#include "src/fleet/place/census.h"
#include "src/fleet/place/policy.h"
#include "src/fleet/place/quota.h"
#include "src/fleet/place/site.h"
#include "src/supervisor/access/permits.h"

void place_advertise(Supervisor *supervisor, Node *node)
{
	_cleanup_census_ Census census = { 0 };
	Error error;

	if (driver_probe_microvm(supervisor, &error) == 0)
		node->strongest = ISOLATION_MICROVM;
	if (census_take(supervisor, NULL, &census, &error) < 0)
		supervisor_log("%s", error.message);
	ARRAY_FOREACH(resident, &census) {
		if (resident->node)
			continue;
		amounts_add(&node->reserved, &resident->demand);
		strlist_add_all(&node->anti_affinity_keys, &resident->anti_affinity_keys);
	}
}

static int enrol(Request *request, Enrolment *enrolment, Error *error)
{
	candidates_forget(request);
	return quota_enrol(request, enrolment, error);
}

static int check_settings(Supervisor *supervisor, const Settings *settings, Error *error)
{
	RiskPolicy policy;
	Amounts quota;

	if (policy_read_thresholds(supervisor, settings, &policy, error) < 0)
		return -1;
	return policy_read_quota(supervisor, settings, ANY_TENANT, &quota, error);
}

static int attach(Session *session, _unused_ bool found, _unused_ Error *error)
{
	link_advertise(session->sandbox->supervisor);
	return 0;
}

static void closed(Session *session)
{
	link_advertise(session->sandbox->supervisor);
}

static void close_place(_unused_ Supervisor *supervisor)
{
	candidates_forget(NULL);
}

static const Route routes[OPERATION_COUNT] = {
	[OPERATION_PLACE] = { op_place, PERMIT(PERMIT_LIMITS, PERMIT_SITE, "network", "isolation") },
	[OPERATION_QUOTA] = { op_quota, PERMIT_NO_ARGUMENTS, .permit.minds_tenants = true },
};

static const Facility advertising = { .attach = attach, .closed = closed };

const Extension place_extension = {
	.routes = (const Route *const[]){ routes, NULL },
	.facilities = (const Facility *const[]){ &advertising, NULL },
	.check_settings = check_settings,
	.site = site_settle,
	.enrol = enrol,
	.close = close_place,
};
