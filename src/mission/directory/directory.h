/* A mission's directory: its prompt, its settings, its agent's home, its events and its result. */
#pragma once

#include "overlay/verify/findings.h"
#include "src/mission/record.h"
#include "src/supervisor/facility.h"

#define MISSION_HOME "home"

/* Allocated. @name may be "". */
char *directory_path(const Supervisor *supervisor, const char *id, const char *name);
/*
 * It is on the disk before the mission's record is. Gives a descriptor that keeps it from being taken for debris, to
 * be closed once there is a record.
 */
int directory_create(const Supervisor *supervisor, const Mission *mission, const char *prompt, Error *error);
/* Before its record is deleted: says that it is debris from then on. */
void directory_give_up(const Supervisor *supervisor, const char *id);
void directory_remove(const Supervisor *supervisor, const char *id);
/* Before each turn, with the session locked. */
int directory_write_settings(const Request *request, const Mission *mission, const Session *session, Error *error);
int directory_write_result(const Supervisor *supervisor, const char *id, const Json *result, Error *error);

/* Removes the directories that a crash left without a record. */
void directory_recover(Supervisor *supervisor);
/* The same for `doctor --store`, which also verifies projects.db, and tells of all that is amiss. */
void directory_examine(Supervisor *supervisor, Findings *findings);

/* It gives a mission's session that home. */
extern const Facility directory_facility;
