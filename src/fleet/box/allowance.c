#include "src/fleet/box/allowance.h"

#include "src/base/text.h"
#include "src/supervisor/registry.h"

/* A tenant gets one part of so many, and one is kept for the user. */
#define PARTS 4

static bool is_foreign(const char *tenant)
{
	return !text_equal(tenant, DEFAULT_TENANT);
}

void allowance_count(Allowance *allowance, const char *tenant)
{
	allowance->all++;
	allowance->foreign += is_foreign(tenant);
	allowance->own += text_equal(tenant, allowance->tenant);
}

static size_t part_of(const Allowance *allowance)
{
	return allowance->most / PARTS;
}

static bool has_spent_own(const Allowance *allowance)
{
	return is_foreign(allowance->tenant) && allowance->own >= part_of(allowance);
}

static bool have_spent_theirs(const Allowance *allowance)
{
	return is_foreign(allowance->tenant) && allowance->foreign >= allowance->most - part_of(allowance);
}

bool allowance_gains_from(const Allowance *allowance, const char *tenant)
{
	return has_spent_own(allowance) ? text_equal(tenant, allowance->tenant)
					: !have_spent_theirs(allowance) || is_foreign(tenant);
}

int allowance_check(const Allowance *allowance, ErrorCode code, Error *error)
{
	if (has_spent_own(allowance))
		return error_set(error, code, "the tenant %s has %zu %s, which is the most for a tenant",
				 allowance->tenant, part_of(allowance), allowance->what);
	if (have_spent_theirs(allowance))
		return error_set(error, code, "the tenants have %zu %s, which is the most for all of them together",
				 allowance->most - part_of(allowance), allowance->what);
	if (allowance->all >= allowance->most)
		return error_set(error, code, "there are %zu %s, which is the most", allowance->most, allowance->what);
	return 0;
}
