/*
 * One run of a controller. It is in the record from before anything starts until all of it has stopped, so that no
 * other can begin meanwhile, not even under another supervisor.
 */
#pragma once

#include "src/mission/control/controller.h"
#include "src/mission/projects/project.h"

typedef struct Run {
	Missions *missions;
	Project project;
	ProjectController controller; /* as it was when this job took the run up */
	char *mission; /* its id, if it is one */
	/* How it went. */
	Verdict verdict;
	char *said; /* or NULL */
	char *trouble; /* why it did not succeed; or NULL */
} Run;

/* run.c */

/* With no lock: makes the run that is due, or finishes one that is in the record. After a failure that one still is. */
int run_perform(Missions *missions, const char *slug, Error *error);
/* One of our own, as whoever set the controller would have made it. @granted gets the variables for its program. */
Request *run_request(const Run *run, StringList *granted, Error *error);
/* 1 until its controller is changed or removed. */
int run_is_wanted(const Run *run, Error *error);

/* run_command.c. It fails only if the command could not be run. */
int run_command(Run *run, Error *error);

/* run_mission.c */
int run_start_mission(Run *run, Error *error);
/* Waits for its end, unless the supervisor is exiting, and clears its session away. */
int run_follow_mission(Run *run, Error *error);
