/* A mission as answers and its result.json give it; the catalog's mission_fields. */
#pragma once

#include "src/mission/record.h"

Json *mission_describe(const Missions *missions, const Mission *mission);
/* Without the long texts, for lists. */
Json *mission_summarize(const Missions *missions, const Mission *mission);
