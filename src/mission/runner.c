#include "src/mission/runner.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/mission/control/control.h"
#include "src/mission/describe.h"
#include "src/mission/directory/directory.h"
#include "src/mission/events.h"
#include "src/mission/projects/projects.h"
#include "src/mission/schedule.h"
#include "src/supervisor/command.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"

#define RETRY_MS (5 * SECOND_MS)

void runner_wake(Runner *runner)
{
	(void)eventfd_write(runner->wake, 1);
}

int runner_refresh(Runner *runner, Error *error)
{
	Mission fresh = { 0 };

	if (mission_load(runner->missions->db, runner->id, &fresh, error) < 0)
		return -1;
	progress_clear(&fresh.progress);
	fresh.progress = TAKE_STRUCT(runner->mission.progress);
	mission_clear(&runner->mission);
	runner->mission = fresh;
	return 0;
}

int runner_save(Runner *runner, Step step, Durability durability, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	Db *db = runner->missions->db;

	runner->mission.progress.step = step;
	if (transaction_begin(&transaction, db, durability, error) < 0 ||
	    mission_save_progress(db, &runner->mission, error) < 0 || transaction_commit(&transaction, error) < 0)
		return -1;
	missions_announce(runner->missions);
	return 0;
}

int runner_end(Runner *runner, MissionStatus status, const char *reason, const Error *why)
{
	Mission *mission = &runner->mission;

	mission->status = status;
	replace_string(&mission->reason, xstrdup(reason));
	replace_string(&mission->detail, xstrdup(why->message));
	replace_string(&mission->hint, *why->hint ? xstrdup(why->hint) : NULL);
	return 0;
}

static int end_to_wait(Runner *runner)
{
	Error why;

	error_set(&why, ERROR_LIMIT, "its project's grant now allows fewer missions at once");
	return runner_end(runner, MISSION_PENDING, STOP_TO_WAIT, &why);
}

int runner_end_stopped(Runner *runner)
{
	static const struct {
		const char *reason;
		const char *words;
	} reasons[] = {
		{ "shutdown", "it was stopped by 'ephrun shutdown'" },
		{ "stalled", "the agent was silent for too long, and was stopped" },
		{ "budget", "its budget is spent, and it was stopped" },
		{ STOP_CANCELLED, "it was cancelled" },
	};
	size_t i = 0;
	Error why;

	if (text_equal(runner->mission.stop, STOP_TO_WAIT))
		return end_to_wait(runner);
	while (i + 1 < ARRAY_SIZE(reasons) && !text_equal(reasons[i].reason, runner->mission.stop))
		i++;
	error_set(&why, ERROR_CANCELLED, "%s", reasons[i].words);
	error_hint(&why, "its work is kept; %s'ephrun mission resume %s' goes on",
		   text_equal(reasons[i].reason, "budget") ? "with a larger budget, " : "", runner->id);
	return runner_end(runner, MISSION_INTERRUPTED, reasons[i].reason, &why);
}

Request *runner_request(Runner *runner, Error *error)
{
	_cleanup_(strlist_clear) StringList environment = { 0 };

	strlist_add_all(&environment, &runner->variables.caller);
	_cleanup_(request_freep) Request *request =
		request_new_internal(runner->sandbox, &environment, runner->mission.progress.operation);
	request->params = json_copy(runner->mission.order);
	request->directory = xstrdup_or_null(json_get_string(request->params, "directory"));
	return request_load_settings(request, error) < 0 ? NULL : TAKE_POINTER(request);
}

Json *runner_params(const Runner *runner)
{
	Json *params = json_new(JSON_OBJECT);

	json_set_string(params, "sandbox_id", runner->mission.sandbox_id);
	json_set_string(params, "session", runner->mission.progress.session);
	json_set(params, "environment", json_new_strings(&runner->variables.caller));
	return params;
}

Session *runner_session(const Runner *runner)
{
	Error ignored;
	_cleanup_session_ Session *session =
		session_acquire(runner->sandbox, runner->mission.progress.session, &ignored);

	return session && text_equal(session->terms.mission, runner->id) ? TAKE_POINTER(session) : NULL;
}

bool runner_has_session(const Runner *runner)
{
	_cleanup_session_ Session *session = runner_session(runner);

	return session != NULL;
}

char *runner_publish_key(const Mission *mission)
{
	return xasprintf("%s turn %" PRId64, mission->id, mission->progress.turn);
}

static int take_steps(Runner *runner, Error *error)
{
	static int (*const steps[])(Runner *, Error *) = {
		[STEP_PREPARE] = step_prepare,
		[STEP_START] = step_start,
		[STEP_FOLLOW] = step_follow,
		[STEP_DELIVER] = step_deliver,
	};
	Missions *missions = runner->missions;
	Mission *mission = &runner->mission;

	runner->sandbox = registry_find_id(missions->supervisor->registry, mission->sandbox_id, error);
	if (!runner->sandbox || recovery_load(runner->sandbox, error) < 0 ||
	    variables_unseal(missions->supervisor, mission, &runner->variables, error) < 0)
		return -1;
	while (mission->status == MISSION_ACTIVE) {
		if (runner_refresh(runner, error) < 0)
			return -1;
		if (mission->stop && (mission->progress.step == STEP_PREPARE || mission->progress.step == STEP_DELIVER))
			return runner_end_stopped(runner);
		if (missions->stopping)
			return 0;
		if (steps[MIN(mission->progress.step, STEP_DELIVER)](runner, error) < 0)
			return -1;
	}
	return 0;
}

/* Nothing of a mission runs once it has ended, but a shell that the user has opened there stays. */
static void quiet_session(const Runner *runner)
{
	_cleanup_session_ Session *session = runner->sandbox ? runner_session(runner) : NULL;

	if (session && (runner->mission.progress.step == STEP_FOLLOW || commands_running(session, NULL) == 0))
		session_stop(session);
	else if (session)
		broker_dismiss(session);
}

static void add_result_event(Runner *runner)
{
	Mission *mission = &runner->mission;
	Json *event = event_new("result", mission->detail);
	Error error;

	json_set_string(event, "status", mission_status_name(mission->status));
	json_set_string(event, "reason", mission->reason);
	if (mission_event_add(runner->missions, mission, event, &error) < 0)
		supervisor_log("%s", error.message);
}

static void unlist(Runner *runner)
{
	Missions *missions = runner->missions;

	for (size_t i = 0; i < missions->runners.count; i++)
		if (missions->runners.items[i] == runner)
			missions->runners.items[i] = missions->runners.items[--missions->runners.count];
}

/* A message that came at the last moment has the mission go on, unless it was stopped or has failed. */
static int record_end(Runner *runner, Error *error)
{
	Mission *mission = &runner->mission;
	Db *db = runner->missions->db;
	HOLD(&runner->missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };
	int64_t waiting;

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    mission_count_messages_waiting(db, runner->id, &waiting, error) < 0)
		return -1;
	if (waiting > 0 && (mission->status == MISSION_COMPLETED || mission->status == MISSION_NEEDS_YOU))
		mission->status = MISSION_PENDING;
	if (mission_save_progress(db, mission, error) < 0 || mission_save_status(db, mission, error) < 0 ||
	    (mission->status != MISSION_PENDING && (projects_note_end(runner->missions, mission, error) < 0 ||
						    control_note_end(runner->missions, mission, error) < 0)) ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	mission_note(runner->missions, mission, mission_status_name(mission->status));
	unlist(runner);
	return 0;
}

static void write_result(const Runner *runner)
{
	_cleanup_json_ Json *result = mission_describe(runner->missions, &runner->mission);
	Error error;

	if (directory_write_result(runner->missions->supervisor, runner->id, result, &error) < 0)
		supervisor_log("%s", error.message);
}

/* False if the supervisor exits before the end could be recorded, as on a full disk. */
static bool conclude(Runner *runner)
{
	Mission *mission = &runner->mission;
	eventfd_t wakes;
	Error error;

	quiet_session(runner);
	if (!text_equal(mission->reason, "shutdown"))
		broker_revoke(runner->missions->supervisor, runner->id);
	if (mission->status != MISSION_PENDING) {
		add_result_event(runner);
		write_result(runner);
	}
	mission->progress.step = STEP_PREPARE;
	FAULT_POINT("mission.ending");
	for (bool logged = false; record_end(runner, &error) < 0;) {
		if (db_make_room(runner->missions->db, RESERVE_TO_GET_OUT, &error))
			continue;
		if (!TAKE(logged, true))
			supervisor_log("cannot record the end of %s: %s", runner->id, error.message);
		if (runner->missions->stopping)
			return false;
		if (poll(&(struct pollfd){ .fd = runner->wake, .events = POLLIN }, 1, RETRY_MS) > 0)
			(void)eventfd_read(runner->wake, &wakes);
	}
	return true;
}

static void runner_free(Runner *runner)
{
	Supervisor *supervisor = runner->missions->supervisor;

	mission_clear(&runner->mission);
	variables_clear(&runner->variables);
	sandbox_unref(runner->sandbox);
	close_fd(&runner->wake);
	free(runner->id);
	free(runner);
	supervisor->holds--;
	supervisor_want_tick(supervisor);
}

static void run(void *argument)
{
	Runner *runner = argument;
	Missions *missions = runner->missions;
	Error error;

	jobs_step_aside(missions->supervisor->jobs);
	/* What fails because the supervisor is on its way out is for the next one to do. */
	if (take_steps(runner, &error) < 0 && !missions_are_exiting(missions))
		runner_end(runner, MISSION_FAILED, "error", &error);
	if (runner->mission.status != MISSION_ACTIVE && conclude(runner)) {
		schedule_review(missions);
		missions_announce(missions);
		projects_proceed(missions);
		control_proceed(missions);
	} else {
		HOLD(&missions->lock);
		unlist(runner);
	}
	jobs_step_in(missions->supervisor->jobs);
	runner_free(runner);
}

int runner_start(Missions *missions, Mission *mission, Error *error)
{
	int wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	if (wake < 0)
		return error_errno(error, "cannot run the mission %s", mission->id);
	Runner *runner = xmalloc(sizeof(Runner));
	*runner = (Runner){ .missions = missions, .id = xstrdup(mission->id), .wake = wake };
	runner->mission = TAKE_STRUCT(*mission);
	*ARRAY_PUSH(&missions->runners) = runner;
	missions->supervisor->holds++;
	jobs_add(missions->supervisor->jobs, JOB_INTERNAL, run, runner);
	return 0;
}
