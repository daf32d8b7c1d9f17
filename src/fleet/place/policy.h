/* [policy] and [tenant NAME] in the user's settings. */
#pragma once

#include "src/fleet/node.h"
#include "src/fleet/place/risk.h"
#include "src/supervisor/settings.h"
#include "src/supervisor/supervisor.h"

#define ANY_TENANT "*"

int policy_read_thresholds(const Supervisor *supervisor, const Settings *settings, RiskPolicy *policy, Error *error);
/* 0 in @quota is no bound. Every tenant's lines are checked, so that a mistake shows before its tenant comes. */
int policy_read_quota(const Supervisor *supervisor, const Settings *settings, const char *tenant, Amounts *quota,
		      Error *error);
