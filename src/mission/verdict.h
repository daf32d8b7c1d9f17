/* What the user makes of work that a mission has left to them, for review or because its publish was refused. */
#pragma once

#include "src/mission/missions.h"
#include "src/supervisor/facility.h"

/* It ends the mission's wait when that session is closed. */
extern const Facility verdict_facility;
/* Does so for the closings that a crash has kept us from hearing of. */
void verdict_recover(Missions *missions);
