#include "src/fleet/place/census.h"

#include "src/base/text.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/session_terms.h"

void census_clear(Census *census)
{
	ARRAY_FOREACH(resident, census) {
		free(resident->tenant);
		free(resident->node);
		strlist_clear(&resident->anti_affinity_keys);
	}
	free(census->items);
	*census = (Census){ 0 };
}

void census_prepare(Supervisor *supervisor)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	Error ignored;

	registry_list(supervisor->registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes)
		recovery_load(*sandbox, &ignored);
}

void census_qualify_keys(const char *tenant, const Terms *terms, StringList *keys)
{
	ARRAY_FOREACH(key, &terms->anti_affinity_keys)
		strlist_take(keys, xasprintf("%s/%s", tenant, *key));
}

static int count_sandbox(const Sandbox *sandbox, Census *census, Error *error)
{
	_cleanup_(terms_list_clear) TermsList open = { 0 };

	if (session_terms_list_open(sandbox->stack, &open, error) < 0)
		return sandbox->removed ? 0 : error_context(error, "cannot count the sessions of %s", sandbox->id);
	ARRAY_FOREACH(terms, &open) {
		Resident *resident = ARRAY_PUSH(census);

		*resident = (Resident){ .tenant = xstrdup(sandbox->tenant),
					.node = xstrdup_or_null(terms->node),
					.demand = demand_of(terms) };
		census_qualify_keys(sandbox->tenant, terms, &resident->anti_affinity_keys);
	}
	return 0;
}

int census_take(Supervisor *supervisor, const char *tenant, Census *census, Error *error)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };

	registry_list(supervisor->registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes)
		if ((*sandbox)->loaded && !(*sandbox)->removed && (!tenant || text_equal(tenant, (*sandbox)->tenant)) &&
		    count_sandbox(*sandbox, census, error) < 0)
			return -1;
	return 0;
}
