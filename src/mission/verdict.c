#include "src/mission/verdict.h"

#include "src/mission/events.h"
#include "src/mission/record.h"
#include "src/supervisor/registry.h"

static void take_verdict(Mission *mission, Closure closure)
{
	bool published = closure == CLOSED_PUBLISHED;
	const char *dropped = mission->status == MISSION_COMPLETED ? "discarded" : "session_closed";

	if (published)
		mission->status = MISSION_COMPLETED;
	else if (mission->status == MISSION_NEEDS_YOU)
		mission->status = MISSION_INTERRUPTED;
	replace_string(&mission->reason, xstrdup(published ? "published" : dropped));
	replace_string(&mission->detail, xasprintf("its session %s was %s", mission->progress.session,
						   published ? "published" : "discarded"));
	replace_string(&mission->hint, NULL);
}

static int settle(Missions *missions, const char *id, const Workspace *workspace, Error *error)
{
	_cleanup_mission_ Mission mission = { 0 };
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, missions->db, COMMIT_ATOMIC, error) < 0 ||
	    mission_load(missions->db, id, &mission, error) < 0)
		return error->code == ERROR_NOT_FOUND ? 0 : -1;
	if (!mission_awaits_verdict(&mission) || mission.progress.workspace != workspace->id)
		return 0;
	const MissionStatus former = mission.status;
	take_verdict(&mission, workspace->closure);
	if (mission_save_status(missions->db, &mission, error) < 0 || transaction_commit(&transaction, error) < 0)
		return -1;
	if (mission.status != former)
		mission_note(missions, &mission, mission_status_name(mission.status));
	missions_announce(missions);
	return 0;
}

static void closed(Session *session)
{
	Error error;

	if (!session->terms.mission)
		return;
	Missions *missions = missions_open(session->sandbox->supervisor, &error);
	if (!missions || settle(missions, session->terms.mission, &session->workspace, &error) < 0)
		supervisor_log("cannot tell %s that its session is closed: %s", session->terms.mission, error.message);
}

const Facility verdict_facility = { .closed = closed };

static int recover_one(Missions *missions, const char *id, Error *error)
{
	_cleanup_mission_ Mission mission = { 0 };
	Workspace workspace;

	if (mission_load(missions->db, id, &mission, error) < 0)
		return -1;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_id(missions->supervisor->registry, mission.sandbox_id, error);
	int found = sandbox && sandbox->loaded
			    ? workspace_load(sandbox->stack, mission.progress.workspace, &workspace, error)
			    : 0;
	return found > 0 && workspace.closure != CLOSED_NOT ? settle(missions, id, &workspace, error) : found;
}

void verdict_recover(Missions *missions)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	Error error;

	if (mission_list_awaiting_verdict(missions->db, &ids, &error) < 0)
		supervisor_log("cannot list the missions that wait for review: %s", error.message);
	ARRAY_FOREACH(id, &ids)
		if (recover_one(missions, *id, &error) < 0)
			supervisor_log("cannot look for the session of %s: %s", *id, error.message);
}
