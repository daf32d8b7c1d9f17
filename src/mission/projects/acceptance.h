/* One run of a track's acceptance command: on head, in a throwaway session that no call can name. */
#pragma once

#include "src/mission/projects/project.h"
#include "src/mission/projects/track.h"
#include "src/supervisor/session.h"

/* Allocated, for a Track: the terms that a call asks for, once they are checked, and without any credential. */
char *acceptance_take_terms(Missions *missions, const Project *project, const Json *params, Error *error);
/* Such a session, with a hidden @name: locked, and not yet started. The caller deletes it. */
Session *acceptance_add_session(Request *request, const char *name, const Terms *terms, Error *error);
/*
 * With no lock. A command that fails is no failure of this. It gives up, as ERROR_CANCELLED, once the track's command
 * is another or the supervisor is exiting.
 */
int acceptance_run(Missions *missions, const Project *project, const Track *track, Receipt *receipt, Error *error);
