/* One run of a track's acceptance command: on head, in a throwaway session that no call can name. */
#pragma once

#include "src/mission/projects/project.h"
#include "src/mission/projects/track.h"

/* Allocated, for a Track: the terms that a call asks for, once they are checked, and without any credential. */
char *acceptance_take_terms(Missions *missions, const Project *project, const Json *params, Error *error);
/*
 * With no lock. A command that fails is no failure of this. It gives up, as ERROR_CANCELLED, once the track's command
 * is another or the supervisor is exiting.
 */
int acceptance_run(Missions *missions, const Project *project, const Track *track, Receipt *receipt, Error *error);
