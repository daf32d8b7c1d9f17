#include "src/fleet/place/policy.h"

#include <strings.h>

#include "src/base/text.h"
#include "src/supervisor/registry.h"

static int locate(const Supervisor *supervisor, const SettingLine *line, Error *error)
{
	return error_context(error, "%s:%d", supervisor->instance.settings_path, line->number);
}

static int refuse_line(const SettingLine *line, Error *error)
{
	return error_set(error, ERROR_SETTINGS, "cannot use '%.100s = %.100s' in [%s%s%.100s]", line->key, line->value,
			 line->section, *line->name ? " " : "", line->name);
}

static int take_threshold(const SettingLine *line, RiskPolicy *policy, Error *error)
{
	Threshold *threshold = text_equal(line->key, "strict")	  ? &policy->strict
			       : text_equal(line->key, "microvm") ? &policy->microvm
								  : NULL;
	int64_t score = RISK_NEVER;
	bool valid = strcasecmp(line->value, "never") == 0 ||
		     (parse_integer(line->value, &score) && score >= 0 && score <= RISK_MAX);

	if (!threshold || !valid || *line->name) {
		refuse_line(line, error);
		return error_hint(error, "[policy] has strict and microvm: each a score from 0 to 100, or never");
	}
	*threshold = (Threshold){ .score = (int)score };
	return 0;
}

int policy_read_thresholds(const Supervisor *supervisor, const Settings *settings, RiskPolicy *policy, Error *error)
{
	bool in_fleet = false;

	ARRAY_FOREACH(line, &settings->extension_lines)
		in_fleet |= text_equal(line->section, "fleet") && text_equal(line->key, "url");
	*policy = risk_usual_policy(in_fleet);
	ARRAY_FOREACH(line, &settings->extension_lines)
		if (text_equal(line->section, "policy") && take_threshold(line, policy, error) < 0)
			return locate(supervisor, line, error);
	return 0;
}

static int take_bound(const SettingLine *line, Amounts *quota, Error *error)
{
	static bool (*const parsers[RESOURCE_COUNT])(const char *, int64_t *) = {
		[RESOURCE_CPU] = parse_thousandths,
		[RESOURCE_MEMORY] = parse_size,
		[RESOURCE_DISK] = parse_size,
		[RESOURCE_SESSIONS] = parse_integer,
	};

	for (Resource resource = 0; resource < RESOURCE_COUNT && *line->name; resource++) {
		int64_t *bound = amount_at(quota, resource);

		if (!text_equal(line->key, resource_name(resource)))
			continue;
		*bound = 0;
		if (strcasecmp(line->value, "none") == 0 || (parsers[resource](line->value, bound) && *bound > 0))
			return 0;
	}
	refuse_line(line, error);
	return error_hint(
		error,
		"[tenant NAME] has sessions, cpus, memory and disk, as in 'memory = 16G': each above 0, or none");
}

int policy_read_quota(const Supervisor *supervisor, const Settings *settings, const char *tenant, Amounts *quota,
		      Error *error)
{
	/* The tenant's own lines hold over the general ones, wherever they stand. */
	const char *const names[] = { strcmp(tenant, DEFAULT_TENANT) == 0 ? tenant : ANY_TENANT, tenant };
	Amounts others;

	*quota = (Amounts){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		ARRAY_FOREACH(line, &settings->extension_lines)
			if (text_equal(line->section, "tenant") &&
			    take_bound(line, strcasecmp(line->name, names[i]) == 0 ? quota : &others, error) < 0)
				return locate(supervisor, line, error);
	return 0;
}
