/*
 * --home-user: the session's project is mounted at /home/user. It also shows at its usual path, which links and
 * scripts may name, unless one of the two lies in the other. A private home that would be in the way is moved aside.
 */
#pragma once

#include "src/supervisor/facility.h"

#define HOME_USER "/home/user"

extern const Facility home_user_facility;

/* Where its project is. */
const char *session_root(const Session *session);
/* Allocated: @path, if it lies in the project at its usual place, as the session has it; else as it is. */
char *session_place(const Session *session, const char *path);
/* And back. */
char *session_usual_place(const Session *session, const char *path);

/* For after all facilities have planned, since it moves their binds. */
void home_user_plan(const Site *site, Blueprint *blueprint);
