/*
 * What all of src/mission shares. Its records are in projects.db, which is made on first use.
 *
 * `lock` is held briefly, and may be held while a database's is taken. No lock of a sandbox or a session is taken under
 * it.
 */
#pragma once

#include "overlay/db.h"
#include "src/supervisor/operations.h"

#define MISSIONS_DIRECTORY "missions"

typedef struct Runner Runner;

struct Missions {
	Supervisor *supervisor;
	pthread_mutex_t open_lock;
	_Atomic(Db *) db; /* NULL until missions_open() */
	Db *books; /* the broker's; under `open_lock` */
	atomic_bool stopping; /* the supervisor is exiting: leave all as it is, for the next */

	pthread_mutex_t lock;
	struct {
		Runner **items;
		size_t count;
		size_t capacity;
	} runners;
	StringList verifying; /* the slugs of the projects that have a job for their acceptance commands */
	struct {
		pthread_cond_t news;
		StringList busy; /* the slugs of the projects that have a job for their controller */
		int64_t alarm_ms; /* when the next of the others is due */
		bool has_clock; /* a job that waits for that */
	} control;
};

static inline bool missions_are_exiting(const Missions *missions)
{
	return missions->stopping || missions->supervisor->stopping;
}

/* The supervisor's, with its database open. */
Missions *missions_open(Supervisor *supervisor, Error *error);
/* Whether projects.db is there, so that looking at it would make nothing. */
bool missions_exist(const Supervisor *supervisor);
/* Allocated. */
char *missions_path(const Supervisor *supervisor, const char *name);
/* The user's own settings, without a project's. */
Settings *missions_settings(const Supervisor *supervisor, Error *error);
/* Fails with the line's place. @example says what to write instead. */
int missions_bad_setting(const Supervisor *supervisor, const SettingLine *line, const char *example, Error *error);

/* Wakes the requests that wait with `missions` as their topic. */
void missions_announce(Missions *missions);

/* The topics' tables, by OperationId. */
extern const Route mission_routes[OPERATION_COUNT];
extern const Route directory_routes[OPERATION_COUNT];
extern const Route project_routes[OPERATION_COUNT];
extern const Route control_routes[OPERATION_COUNT];
extern const Route secret_routes[OPERATION_COUNT];
extern const Route model_routes[OPERATION_COUNT];
extern const Route library_routes[OPERATION_COUNT];
