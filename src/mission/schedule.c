#include "src/mission/schedule.h"

#include "src/mission/events.h"
#include "src/mission/projects/projects.h"
#include "src/mission/runner.h"
#include "src/supervisor/own_call.h"

static Runner *find_runner(const Missions *missions, const char *id)
{
	ARRAY_FOREACH(runner, &missions->runners)
		if (text_equal((*runner)->id, id))
			return *runner;
	return NULL;
}

/* Leaves it pending, and says why, unless its project lets it start. */
static int admit(Missions *missions, Mission *mission, Error *error)
{
	Error obstacle;
	bool waits = project_admit(missions, mission, &obstacle) != ADMISSION_NOW;

	if (waits && text_equal(mission->detail, obstacle.message))
		return 0;
	mission->status = waits ? MISSION_PENDING : MISSION_ACTIVE;
	replace_string(&mission->reason, waits ? xstrdup("waiting") : NULL);
	replace_string(&mission->detail, waits ? xstrdup(obstacle.message) : NULL);
	replace_string(&mission->hint, waits && *obstacle.hint ? xstrdup(obstacle.hint) : NULL);
	if (mission_save_status(missions->db, mission, error) < 0)
		return -1;
	if (!waits)
		mission_note(missions, mission, "active");
	return 0;
}

static int review(Missions *missions, MissionStatus status, Error *error)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };

	if (mission_list(missions->db, &(MissionFilter){ .status = mission_status_name(status) }, &ids, error) < 0)
		return -1;
	for (size_t i = ids.count; i-- > 0 && missions->runners.count < MISSIONS_ACTIVE_MAX;) {
		_cleanup_mission_ Mission mission = { 0 };

		if (find_runner(missions, ids.items[i]))
			continue;
		if (mission_load(missions->db, ids.items[i], &mission, error) < 0 ||
		    (status == MISSION_PENDING && admit(missions, &mission, error) < 0) ||
		    (mission.status == MISSION_ACTIVE && runner_start(missions, &mission, error) < 0))
			return -1;
	}
	return 0;
}

void schedule_review(Missions *missions)
{
	Error error;
	HOLD(&missions->lock);

	if (missions_are_exiting(missions))
		return;
	if (review(missions, MISSION_ACTIVE, &error) < 0 || review(missions, MISSION_PENDING, &error) < 0)
		supervisor_log("cannot start missions: %s", error.message);
	missions_announce(missions);
}

void schedule_wake_all(Missions *missions)
{
	HOLD(&missions->lock);

	ARRAY_FOREACH(runner, &missions->runners)
		runner_wake(*runner);
}

int schedule_stop(Missions *missions, const char *id, const char *reason, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	_cleanup_mission_ Mission mission = { 0 };
	HOLD(&missions->lock);

	if (mission_load(missions->db, id, &mission, error) < 0)
		return -1;
	if (!mission_is_underway(&mission) &&
	    !(mission.status == MISSION_NEEDS_YOU && text_equal(reason, STOP_CANCELLED)))
		return 0;
	/* A runner ends it, so that there is one way for a mission to end. */
	mission.status = MISSION_ACTIVE;
	if (transaction_begin(&transaction, missions->db, COMMIT_DURABLE, error) < 0 ||
	    mission_save_status(missions->db, &mission, error) < 0 ||
	    mission_order_stop(missions->db, id, mission.stop ?: reason, error) < 0 ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	Runner *runner = find_runner(missions, id);
	if (!runner)
		return runner_start(missions, &mission, error);
	/* It may be waiting for a long check. */
	_cleanup_free_ char *key = runner_publish_key(&mission);
	own_call_cancel(missions->supervisor, key);
	runner_wake(runner);
	return 0;
}

void schedule_stop_all(Missions *missions)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	Error error;

	for (MissionStatus status = MISSION_PENDING; status <= MISSION_ACTIVE; status++)
		if (mission_list(missions->db, &(MissionFilter){ .status = mission_status_name(status) }, &ids,
				 &error) < 0)
			supervisor_log("cannot stop the missions: %s", error.message);
	ARRAY_FOREACH(id, &ids)
		if (schedule_stop(missions, *id, "shutdown", &error) < 0)
			supervisor_log("cannot stop the mission %s: %s", *id, error.message);
}
