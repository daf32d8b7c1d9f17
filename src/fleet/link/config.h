/* [fleet] in the user's settings. */
#pragma once

#include "src/base/instance.h"
#include "src/fleet/node.h"

#define CACHE_DEFAULT_BYTES ((int64_t)(10 * GIB))

/* Starts as { 0 }, which is no fleet. */
typedef struct FleetConfig {
	Json *join; /* what ephrun-node is told, and has to be restarted for; it names secrets' files, and holds none */
	bool is_worker;
	char *region;
	StringList labels;
	Amounts capacity; /* 0 for the machine's */
	int64_t cache_bytes;
} FleetConfig;

void fleet_config_clear(FleetConfig *config);
/* After a failure, @in_section says whether the fault lies in [fleet]. */
int fleet_config_load(const Instance *instance, FleetConfig *config, bool *in_section, Error *error);
