/* A project's controller, and its control conversation. */
#pragma once

#include "src/mission/record.h"

/* Within the transaction that records a mission's end, and under the lock: notes the wake or delivery that is due. */
int control_note_end(Missions *missions, const Mission *mission, Error *error);
/* With no lock: has jobs do what is due. */
void control_proceed(Missions *missions);

/* As an Extension's steps of these names. The database may not be open for the second. */
void control_recover(Missions *missions);
void control_stop(Missions *missions);
