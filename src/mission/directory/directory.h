/* A mission's directory: its prompt, its settings, its agent's home, its events and its result. */
#pragma once

#include "src/mission/record.h"
#include "src/supervisor/facility.h"

#define MISSION_HOME "home"

/* Allocated. @name may be "". */
char *directory_path(const Supervisor *supervisor, const char *id, const char *name);
/* It is on the disk before the mission's record is. */
int directory_create(const Supervisor *supervisor, const Mission *mission, const char *prompt, Error *error);
void directory_remove(const Supervisor *supervisor, const char *id);
/* Before each turn, with the session locked. */
int directory_write_settings(const Supervisor *supervisor, const Mission *mission, const Session *session,
			     Error *error);
int directory_write_result(const Supervisor *supervisor, const char *id, const Json *result, Error *error);

/* It gives a mission's session that home. */
extern const Facility directory_facility;
