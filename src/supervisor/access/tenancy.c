#include "src/supervisor/access/tenancy.h"

#include "src/base/text.h"
#include "src/supervisor/registry.h"

bool tenancy_is_foreign(const Sandbox *sandbox)
{
	return !text_equal(sandbox->tenant, DEFAULT_TENANT);
}

/* The user wrote these lines for their own work. Variables may hold keys, and a bind or a port would join tenants. */
void tenancy_narrow_settings(const Sandbox *sandbox, Settings *settings)
{
	Terms *terms = &settings->terms;

	if (!tenancy_is_foreign(sandbox))
		return;
	strlist_clear(&settings->env);
	strlist_clear(&terms->binds);
	strlist_clear(&terms->read_only_binds);
	strlist_clear(&terms->host_ports);
	terms->network = MIN(terms->network, NETWORK_OPEN);
	if (sandbox->origin) {
		/* Its sessions have been placed. They get our toolchains, and that node makes its own tenants' strict.
		 */
		replace_string(&terms->node, NULL);
		replace_string(&terms->preferred_region, NULL);
		strlist_clear(&terms->required_labels);
	} else {
		/* That level shares nothing from home. */
		terms->isolation = MAX(terms->isolation, ISOLATION_STRICT);
	}
	settings->apply = false;
	strlist_clear(&settings->apply_in);
}
