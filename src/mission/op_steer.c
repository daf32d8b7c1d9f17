/* The operations that change a mission's course: send, resume, cancel and rm. */
#include "src/mission/broker/broker.h"
#include "src/mission/charter.h"
#include "src/mission/directory/directory.h"
#include "src/mission/events.h"
#include "src/mission/operations.h"
#include "src/mission/projects/projects.h"
#include "src/mission/schedule.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/session.h"

#define MESSAGES_WAITING_MAX 64

static void change_limits(const Request *request, Mission *mission)
{
	static const char *const names[] = { "budget_tokens", "budget_usd_millis", "timeout_ms", "stall_ms" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Json *value = json_get(request->params, names[i]);

		if (value && value->type == JSON_INTEGER)
			json_set_integer(mission->order, names[i], value->integer);
	}
}

/* A new message takes the place of what the agent was stopped in, but not of one that it has never seen. */
static bool has_seen_last_message(const Mission *mission)
{
	return mission->progress.command && !text_equal(mission->reason, "not_installed");
}

static int reopen(const Request *request, Missions *missions, Mission *mission, Error *error)
{
	if (project_admit(missions, mission, error) == ADMISSION_NEVER ||
	    charter_check_budget(missions, mission, error) < 0)
		return -1;
	mission->status = MISSION_PENDING;
	mission->progress.losses = 0;
	if (json_get_string(request->params, "text") && has_seen_last_message(mission))
		mission->progress.unfinished = false;
	if (json_get_boolean(request->params, "new_conversation"))
		replace_string(&mission->progress.conversation, NULL);
	replace_string(&mission->reason, NULL);
	replace_string(&mission->detail, NULL);
	replace_string(&mission->hint, NULL);
	if (mission_save_progress(missions->db, mission, error) < 0)
		return -1;
	return mission_save_status(missions->db, mission, error);
}

static int refuse_underway(const Mission *mission, Error *error)
{
	error_set(error, ERROR_BUSY, "%s is %s", mission->id, mission_status_name(mission->status));
	return error_hint(error, "first 'ephrun mission cancel %s'", mission->id);
}

/* A supervisor that has just started may not have opened the sandbox's log, where the mission's events go. */
static void load_sandbox(const Request *request, const Mission *mission)
{
	Error ignored;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_id(request->supervisor->registry, mission->sandbox_id, &ignored);

	if (sandbox)
		recovery_load(sandbox, &ignored);
}

static int check_room(Missions *missions, const Mission *mission, Error *error)
{
	int64_t waiting;

	if (mission_count_messages_waiting(missions->db, mission->id, &waiting, error) < 0)
		return -1;
	if (waiting < MESSAGES_WAITING_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "%d messages wait for %s already", MESSAGES_WAITING_MAX, mission->id);
	return error_hint(error, "wait for it with 'ephrun mission wait %s'", mission->id);
}

static int check_resumable(const Request *request, const Mission *mission, Error *error)
{
	if (mission_is_underway(mission) && json_get_boolean(request->params, "new_conversation"))
		return refuse_underway(mission, error);
	if (mission->status != MISSION_COMPLETED && !text_equal(mission->reason, "question"))
		return 0;
	error_set(error, ERROR_USAGE, "%s %s", mission->id,
		  mission->status == MISSION_COMPLETED ? "has completed" : "waits for an answer");
	return error_hint(error, "tell it what to do with 'ephrun mission send %s TEXT'", mission->id);
}

/* @text is NULL to go on with what it was last asked. */
static int go_on(const Request *request, Missions *missions, Mission *mission, const char *text, Error *error)
{
	HOLD(&missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };
	const char *operation = request->operation_id.text;
	int64_t sent = 0;

	if (transaction_begin(&transaction, missions->db, COMMIT_DURABLE, error) < 0 ||
	    mission_load(missions->db, mission->id, mission, error) < 0 ||
	    mission_count_messages_of(missions->db, operation, &sent, error) < 0)
		return -1;
	if (sent)
		return 0;
	if (mission->stop) {
		error_set(error, ERROR_BUSY, "%s is being stopped", mission->id);
		return error_hint(error, "try again after 'ephrun mission wait %s'", mission->id);
	}
	if (text ? check_room(missions, mission, error) < 0 ||
			    mission_add_message(missions->db, mission->id, text, operation, error) < 0
		 : check_resumable(request, mission, error) < 0)
		return -1;
	change_limits(request, mission);
	bool reopens = !mission_is_underway(mission);
	if (mission_save_order(missions->db, mission, error) < 0 ||
	    (reopens && reopen(request, missions, mission, error) < 0) || transaction_commit(&transaction, error) < 0)
		return -1;
	if (reopens)
		mission_note(missions, mission, "pending");
	return 0;
}

static int op_mission_send(Request *request, Error *error)
{
	const char *text = json_get_string(request->params, "text");
	_cleanup_mission_ Mission mission = { 0 };
	Missions *missions = mission_load_for(request, &mission, error);

	if (!missions || (text && mission_check_message(text, error) < 0) ||
	    charter_check_steering(request, &mission, text != NULL, error) < 0)
		return -1;
	load_sandbox(request, &mission);
	if (go_on(request, missions, &mission, text, error) < 0)
		return -1;
	/* One that is active may have got other limits. */
	if (mission.status == MISSION_ACTIVE)
		schedule_wake_all(missions);
	schedule_review(missions);
	return op_mission_show(request, error);
}

/* It answers once the agent has stopped. */
static int op_mission_cancel(Request *request, Error *error)
{
	_cleanup_mission_ Mission mission = { 0 };

	request_wait(request, &(Wait){ .resume = op_mission_cancel, .topic = request->supervisor->missions });
	Missions *missions = mission_load_for(request, &mission, error);
	if (!missions)
		return -1;
	if (!mission_is_underway(&mission) && mission.status != MISSION_NEEDS_YOU)
		return op_mission_show(request, error);
	if (!mission.stop && schedule_stop(missions, mission.id, STOP_CANCELLED, error) < 0)
		return -1;
	return REQUEST_PASSED_ON;
}

static int check_has_no_session(const Request *request, const Mission *mission, Error *error)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_id(request->supervisor->registry, mission->sandbox_id, error);

	if (sandbox && recovery_load(sandbox, error) < 0)
		return -1;
	_cleanup_session_ Session *session =
		sandbox ? session_acquire(sandbox, mission->progress.session, error) : NULL;
	if (!session || !text_equal(session->terms.mission, mission->id))
		return 0;
	error_set(error, ERROR_BUSY, "the session of %s is still open", mission->id);
	return error_hint(error, "first 'ephrun publish %s' or 'ephrun discard %s'", session->name, session->name);
}

static int forget(Missions *missions, Mission *mission, Error *error)
{
	HOLD(&missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, missions->db, COMMIT_DURABLE, error) < 0 ||
	    mission_load(missions->db, mission->id, mission, error) < 0)
		return -1;
	if (mission_is_underway(mission))
		return refuse_underway(mission, error);
	directory_give_up(missions->supervisor, mission->id);
	if (mission_delete(missions->db, mission->id, error) < 0 || transaction_commit(&transaction, error) < 0)
		return -1;
	replace_string(&mission->detail, NULL);
	mission_note(missions, mission, "removed");
	missions_announce(missions);
	return 0;
}

static int op_mission_rm(Request *request, Error *error)
{
	_cleanup_mission_ Mission mission = { 0 };
	Missions *missions = mission_load_for(request, &mission, error);

	json_set_string(request->result, "id", json_get_string(request->params, "mission_id"));
	if (!missions)
		return error->code == ERROR_NOT_FOUND && request->key.unanswered ? 0 : -1;
	if ((!mission_is_underway(&mission) && check_has_no_session(request, &mission, error) < 0) ||
	    forget(missions, &mission, error) < 0)
		return -1;
	broker_revoke(missions->supervisor, mission.id);
	broker_forget(missions->supervisor, ACCOUNT_MISSION, mission.id);
	directory_remove(request->supervisor, mission.id);
	return 0;
}

const Route mission_routes[OPERATION_COUNT] = {
	[OPERATION_MISSION_START] = { op_mission_start, .creates = true },
	[OPERATION_MISSION_LS] = { op_mission_ls },
	[OPERATION_MISSION_SHOW] = { op_mission_show },
	[OPERATION_MISSION_LOGS] = { op_mission_logs },
	[OPERATION_MISSION_WAIT] = { op_mission_wait },
	[OPERATION_MISSION_SEND] = { op_mission_send },
	[OPERATION_MISSION_CANCEL] = { op_mission_cancel },
	[OPERATION_MISSION_RESUME] = { op_mission_send },
	[OPERATION_MISSION_RM] = { op_mission_rm },
};
