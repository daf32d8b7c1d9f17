/* Joins src/mission to the supervisor. */
#include "src/supervisor/extension.h"

#include "src/mission/broker/broker.h"
#include "src/mission/broker/forge.h"
#include "src/mission/broker/models.h"
#include "src/mission/control/control.h"
#include "src/mission/directory/directory.h"
#include "src/mission/events.h"
#include "src/mission/library/library.h"
#include "src/mission/operations.h"
#include "src/mission/projects/projects.h"
#include "src/mission/schedule.h"
#include "src/mission/secrets/key.h"
#include "src/mission/secrets/secrets.h"
#include "src/mission/verdict.h"

static void open_missions(Supervisor *supervisor)
{
	supervisor->missions = xmalloc(sizeof(Missions));
	*supervisor->missions = (Missions){
		.supervisor = supervisor,
		.open_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.control.news = PTHREAD_COND_INITIALIZER,
	};
}

static Missions *open_if_there(Supervisor *supervisor)
{
	Error error;

	if (!missions_exist(supervisor))
		return NULL;
	Missions *missions = missions_open(supervisor, &error);
	if (!missions)
		supervisor_log("cannot open the missions: %s", error.message);
	return missions;
}

static void recover(Supervisor *supervisor)
{
	Missions *missions = open_if_there(supervisor);

	broker_recover(supervisor);
	if (!missions)
		return;
	mission_notes_recover(missions);
	verdict_recover(missions);
	schedule_review(missions);
	projects_recover(missions);
	control_proceed(missions);
	directory_recover(supervisor);
}

static int check_settings(Supervisor *supervisor, const Settings *settings, Error *error)
{
	if (mission_check_settings(supervisor, settings, error) < 0 ||
	    library_check_settings(supervisor, settings, error) < 0 ||
	    models_check_settings(supervisor, settings, error) < 0 ||
	    forge_check_settings(supervisor, settings, error) < 0)
		return -1;
	return key_check_settings(supervisor, settings, error);
}

static void examine(Supervisor *supervisor, Findings *findings)
{
	directory_examine(supervisor, findings);
	broker_examine(supervisor, findings);
	secrets_examine(supervisor, findings);
}

static void shut_down(Request *request)
{
	Supervisor *supervisor = request->supervisor;
	Missions *missions = open_if_there(supervisor);

	if (missions)
		schedule_stop_all(missions);
	broker_shut_down(supervisor);
}

static void stop(Supervisor *supervisor)
{
	supervisor->missions->stopping = true;
	schedule_wake_all(supervisor->missions);
	control_stop(supervisor->missions);
}

static void close_missions(Supervisor *supervisor)
{
	_cleanup_free_ Missions *missions = TAKE_POINTER(supervisor->missions);

	db_close(missions->db);
	db_close(missions->books);
	free(missions->runners.items);
	strlist_clear(&missions->verifying);
	strlist_clear(&missions->control.busy);
}

/* What a mission may do with its work is for its grant to say, whatever the user's settings give other sessions. */
static int withhold_publishing(_unused_ Request *request, Terms *terms, _unused_ Error *error)
{
	if (terms->mission)
		terms->may_publish = 0;
	return 0;
}

static const Facility grant_facility = { .resolve = withhold_publishing };

const Extension mission_extension = {
	.routes = (const Route *const[]){ mission_routes, directory_routes, project_routes, control_routes,
					  secret_routes, model_routes, library_routes, NULL },
	.facilities = (const Facility *const[]){ &grant_facility, &project_facility, &directory_facility,
						 &secret_facility, &broker_facility, &verdict_facility, NULL },
	.open = open_missions,
	.recover = recover,
	.check_settings = check_settings,
	.examine = examine,
	.confine = control_confine,
	.shut_down = shut_down,
	.stop = stop,
	.close = close_missions,
};
