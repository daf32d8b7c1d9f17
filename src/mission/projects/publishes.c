/*
 * Publishes of missions' sessions, whoever asks for them. Each makes its mission's track due. One that a crash kept us
 * from hearing of is found in the sandbox's history.
 */
#include "overlay/history.h"
#include "src/mission/projects/project.h"
#include "src/mission/projects/track.h"

/* Leaves @mission empty for a session that has none, or whose mission was deleted. */
static Missions *load_mission(const Session *session, Mission *mission, Error *error)
{
	Missions *missions = missions_open(session->sandbox->supervisor, error);

	if (missions && mission_load(missions->db, session->terms.mission, mission, error) < 0 &&
	    error->code != ERROR_NOT_FOUND)
		return NULL;
	return missions;
}

/* A check can take long, and since the mission's runner asked, it may have been stopped or its grant lowered. */
static int permit_publish(const Request *request, const Session *session, Error *error)
{
	_cleanup_mission_ Mission mission = { 0 };

	if (!session->terms.mission || !request->deliver)
		return 0;
	Missions *missions = load_mission(session, &mission, error);
	if (!missions || mission.status != MISSION_ACTIVE)
		return missions ? 0 : -1;
	if (mission.stop)
		return error_set(error, ERROR_CANCELLED, "%s is being stopped", mission.id);
	int may = mission_may_publish(missions, &mission, error);
	return may == 0 ? error_set(error, ERROR_FORBIDDEN, "its grant now leaves its work for review") : MIN(may, 0);
}

static void published(const Session *session, Revision revision)
{
	_cleanup_mission_ Mission mission = { 0 };
	Error error;

	if (!session->terms.mission)
		return;
	Missions *missions = load_mission(session, &mission, &error);
	if (!missions ||
	    (mission.track && track_note_publish(missions->db, mission.project, mission.track, revision, &error) < 0))
		supervisor_log("cannot note the publish of %s for its track: %s", session->name, error.message);
	else if (mission.track)
		projects_proceed(missions);
}

const Facility project_facility = { .permit_publish = permit_publish, .published = published };

/* After a crash, a runner may find its publish done before projects_recover() has. */
int projects_note_end(Missions *missions, const Mission *mission, Error *error)
{
	if (!mission->track || !text_equal(mission->reason, "published"))
		return 0;
	return track_note_publish(missions->db, mission->project, mission->track, mission->progress.revision, error);
}

static void take_publisher(void *context, const RevisionRecord *record)
{
	if (text_equal(record->kind, REVISION_PUBLISH))
		replace_string(context, xstrdup_or_null(record->session));
}

/* A name that another session has taken since costs a verification, and no more. */
static int note_revision(Db *db, const Project *project, const Stack *stack, const AttemptList *attempts,
			 Revision revision, Error *error)
{
	_cleanup_free_ char *session = NULL;

	if (history_get(stack, revision, take_publisher, &session, error) < 0)
		return -1;
	ARRAY_FOREACH(attempt, attempts)
		if (session && attempt->track && text_equal(attempt->session, session) &&
		    track_note_publish(db, project->slug, attempt->track, revision, error) < 0)
			return -1;
	return 0;
}

static int catch_up(Missions *missions, const char *slug, Error *error)
{
	_cleanup_(attempt_list_clear) AttemptList attempts = { 0 };
	_cleanup_project_ Project project = { 0 };
	LayerList layers;
	Revision head;

	if (project_load(missions->db, slug, &project, error) < 0)
		return -1;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = project_sandbox(missions, &project, error);
	if (!sandbox || stack_read_head(sandbox->stack, &head, &layers, error) < 0)
		return -1;
	if (head == project.seen)
		return 0;
	if (mission_list_attempts(missions->db, slug, &attempts, error) < 0)
		return -1;
	for (Revision revision = head; revision > project.seen && attempts.count > 0; revision--)
		if (note_revision(missions->db, &project, sandbox->stack, &attempts, revision, error) < 0)
			return -1;
	return project_save_seen(missions->db, slug, head, error);
}

void projects_recover(Missions *missions)
{
	_cleanup_(strlist_clear) StringList slugs = { 0 };
	Error error;

	if (project_list(missions->db, NULL, &slugs, &error) < 0)
		supervisor_log("cannot list the projects: %s", error.message);
	ARRAY_FOREACH(slug, &slugs)
		if (catch_up(missions, *slug, &error) < 0 && error.code != ERROR_NOT_FOUND)
			supervisor_log("cannot look for the publishes of %s: %s", *slug, error.message);
	projects_proceed(missions);
}
