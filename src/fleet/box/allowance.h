/* Shares a limit of the supervisor's out among tenants, so that none can use up what the others need. */
#pragma once

#include "src/base/error.h"

/* How much of it is taken, as one tenant sees that. */
typedef struct Allowance {
	const char *tenant;
	const char *what; /* in the plural */
	size_t most; /* in all */
	size_t all;
	size_t foreign; /* by every tenant but the default one */
	size_t own;
} Allowance;

void allowance_count(Allowance *allowance, const char *tenant);
/* Where there is no room: whether one less of @tenant's would make some. */
bool allowance_gains_from(const Allowance *allowance, const char *tenant);
/* 0 if the tenant may have one more. */
int allowance_check(const Allowance *allowance, ErrorCode code, Error *error);
