/* What this supervisor's open sessions reserve, wherever they run. It is read from their records each time. */
#pragma once

#include "src/fleet/node.h"
#include "src/supervisor/sandbox.h"

typedef struct Resident {
	char *tenant;
	char *node; /* NULL for here */
	Amounts demand;
	StringList anti_affinity_keys; /* as a Node has them */
} Resident;

typedef struct Census {
	Resident *items;
	size_t count;
	size_t capacity;
} Census;

void census_clear(Census *census);
#define _cleanup_census_ _cleanup_(census_clear)

/* Just after the supervisor's start, a census misses the sandboxes that are not loaded yet. This loads them. */
void census_prepare(Supervisor *supervisor);
/* Of one tenant, or with NULL of all. */
int census_take(Supervisor *supervisor, const char *tenant, Census *census, Error *error);
/* Appends the anti-affinity keys of @terms as a Node has them. */
void census_qualify_keys(const char *tenant, const Terms *terms, StringList *keys);
