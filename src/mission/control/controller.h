/* A controller's record. It stays when the controller is removed, since a run may be underway. */
#pragma once

#include "src/mission/control/timing.h"
#include "src/mission/variables.h"

/* Starts as { 0 }. */
typedef struct ProjectController {
	char *slug;
	/* `command`, or `agent`, `prompt` and `model`; and `granted_terms`. NULL while the project has none. */
	Json *order;
	Buffer sealed; /* the variables of whoever set it */
	int64_t timeout_ms;
	int64_t edition; /* counts the changes of the order */
	char *changed_by; /* the id of the last call that changed it */
	Timing timing;
	int64_t seen; /* the last delivery before a run that succeeded */
	int64_t runs; /* that have begun */
	int64_t ended_ms; /* the last of them; or 0 */
	StringList missions; /* that earlier runs have left, oldest first */
	struct {
		char *id; /* also that of the call which makes its mission. NULL while none is underway */
		int64_t edition;
		unsigned wakes;
		int64_t sees; /* the last delivery before it */
	} run;
	bool paused; /* its project; this is not saved */
} ProjectController;

void controller_clear(ProjectController *controller);
#define _cleanup_controller_ _cleanup_(controller_clear)

/* Replaces *@controller; with a blank one if the project never had any. ERROR_NOT_FOUND if there is no project. */
int controller_load(Db *db, const char *slug, ProjectController *controller, Error *error);
/* The same for the one with that run underway. ERROR_NOT_FOUND too if it has been changed or removed since. */
int controller_load_running(Db *db, const char *run, ProjectController *controller, Error *error);

/* These are within a transaction. The last two do nothing for a project without a controller. */
int controller_save(Db *db, const ProjectController *controller, Error *error);
int controller_wake(Db *db, const char *slug, Wake wake, bool hurries, Error *error);
int controller_wait_until(Db *db, const char *slug, int64_t until_ms, Error *error);

/* As timing_next(); NEVER while it is running, paused or removed. */
int64_t controller_next(const ProjectController *controller, int64_t now_ms);
/*
 * Appends the slugs of those that are running or due, longest idle first, and gives the moment at which the next of
 * the others is due.
 */
int controller_list_due(Db *db, int64_t now_ms, StringList *slugs, int64_t *next_ms, Error *error);
/* Allocated: the id of the mission that is its present run; or NULL. */
int controller_find_mission(Db *db, const ProjectController *controller, char **id, Error *error);
