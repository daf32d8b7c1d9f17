/* Holds missions to their project: to its mode, its grant, and the order of its tracks. */
#include <inttypes.h>

#include "src/mission/control/control.h"
#include "src/mission/projects/project.h"
#include "src/mission/projects/track.h"

void grant_clear(Grant *grant)
{
	strlist_clear(&grant->repositories);
}

int grant_load(Missions *missions, const char *slug, Grant *grant, Error *error)
{
	_cleanup_project_ Project project = { 0 };

	if (project_load(missions->db, slug, &project, error) < 0)
		return -1;
	*grant = TAKE_STRUCT(project.grant);
	return 0;
}

int mission_may_publish(Missions *missions, const Mission *mission, Error *error)
{
	_cleanup_(grant_clear) Grant grant = { 0 };

	if (mission->project && grant_load(missions, mission->project, &grant, error) < 0)
		return -1;
	return !json_get_boolean(mission->order, "review") &&
	       (mission->project ? grant.publishes : json_get_boolean(mission->order, "publish"));
}

int project_check_sandbox(const Project *project, const Mission *mission, Error *error)
{
	if (text_equal(project->sandbox_id, mission->sandbox_id))
		return 0;
	error_set(error, ERROR_FORBIDDEN, "the project %s belongs to another sandbox", project->slug);
	return error_hint(error, "its missions run in that one, which 'ephrun project show %s' names", project->slug);
}

static int check_mode(const Project *project, Error *error)
{
	if (project->mode != PROJECT_PAUSED)
		return 0;
	error_set(error, ERROR_FORBIDDEN, "the project %s is paused", project->slug);
	return error_hint(error, "it goes on after 'ephrun project status %s active'", project->slug);
}

int project_check_open_to_sessions(const Project *project, Error *error)
{
	if (project->mode != PROJECT_PAUSED)
		return 0;
	return error_set(error, ERROR_FORBIDDEN, "the project %s is paused, and no session can change its status",
			 project->slug);
}

bool project_is_paused(Missions *missions, const Mission *mission, Error *why)
{
	_cleanup_project_ Project project = { 0 };

	return mission->project && project_load(missions->db, mission->project, &project, why) == 0 &&
	       check_mode(&project, why) < 0;
}

static int check_dependencies(Db *db, const Mission *mission, Error *error)
{
	_cleanup_track_ Track track = { 0 };
	const char *slug = mission->project;

	if (track_load(db, slug, mission->track, &track, error) < 0)
		return -1;
	ARRAY_FOREACH(key, &track.depends_on) {
		_cleanup_track_ Track needed = { 0 };

		if (track_load(db, slug, *key, &needed, error) < 0)
			return -1;
		if (needed.satisfied)
			continue;
		error_set(error, ERROR_FORBIDDEN, "the track %s depends on %s, which is not satisfied", track.key,
			  *key);
		if (track_is_due(&needed))
			return error_hint(error,
					  "that is being verified: wait with 'ephrun project tasks %s %s --wait 45s'",
					  slug, *key);
		return error_hint(error, "work on that first; if it is done, run 'ephrun project verify %s %s'", slug,
				  *key);
	}
	return 0;
}

static int check_room(Db *db, const Project *project, const Mission *mission, Error *error)
{
	_cleanup_(strlist_clear) StringList active = { 0 };
	int64_t most = project->grant.parallel;

	if (most == 0 || mission_controller_run(mission))
		return 0;
	if (control_list_workers(db, project->slug, &active, error) < 0)
		return -1;
	if ((int64_t)active.count - strlist_contains(&active, mission->id) < most)
		return 0;
	error_set(error, ERROR_LIMIT, "the grant of %s allows %" PRId64 " active mission%s at once", project->slug,
		  most, plural((uint64_t)most));
	return error_hint(error,
			  "wait for one to end, or raise that with 'ephrun project grant %s --parallel %" PRId64 "'",
			  project->slug, most + 1);
}

/* Else it could run beside the next one. */
static int check_not_spent(const Mission *mission, Error *error)
{
	if (!mission_controller_run(mission) || mission_is_underway(mission))
		return 0;
	error_set(error, ERROR_FORBIDDEN, "%s was one run of a controller, and is over", mission->id);
	return mission->project ? error_hint(error, "tell it with 'ephrun project say %s TEXT'", mission->project) : -1;
}

Admission project_admit(Missions *missions, const Mission *mission, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Db *db = missions->db;

	if (check_not_spent(mission, error) < 0)
		return ADMISSION_NEVER;
	if (!mission->project)
		return ADMISSION_NOW;
	if (project_load(db, mission->project, &project, error) < 0 ||
	    project_check_sandbox(&project, mission, error) < 0 || check_mode(&project, error) < 0 ||
	    (mission->track && check_dependencies(db, mission, error) < 0))
		return ADMISSION_NEVER;
	return check_room(db, &project, mission, error) < 0 ? ADMISSION_LATER : ADMISSION_NOW;
}

int project_hold_to_parallel(Db *db, const Project *project, Error *error)
{
	_cleanup_(strlist_clear) StringList active = { 0 };
	int64_t room = project->grant.parallel;

	if (room == 0)
		return 0;
	if (control_list_workers(db, project->slug, &active, error) < 0)
		return -1;
	for (size_t i = active.count; i-- > 0;) {
		_cleanup_mission_ Mission mission = { 0 };

		if (mission_load(db, active.items[i], &mission, error) < 0)
			return -1;
		/* One whose agent is done would only have to do its turn again. */
		if (!mission.stop && mission.progress.step != STEP_DELIVER && room-- <= 0 &&
		    mission_order_stop(db, mission.id, STOP_TO_WAIT, error) < 0)
			return -1;
	}
	return 0;
}
