#include "src/mission/control/run.h"

#include <inttypes.h>

#include "src/base/fault.h"
#include "src/mission/control/conversation.h"
#include "src/supervisor/own_call.h"

#define MISSIONS_KEPT 3

static void run_clear(Run *run)
{
	project_clear(&run->project);
	controller_clear(&run->controller);
	free(run->mission);
	free(run->said);
	free(run->trouble);
}

Request *run_request(const Run *run, StringList *granted, Error *error)
{
	const ProjectController *controller = &run->controller;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = project_sandbox(run->missions, &run->project, error);
	_cleanup_(variables_clear) Variables variables = { 0 };
	_cleanup_free_ char *wakes = wake_names(controller->run.wakes);

	if (!sandbox || variables_read(run->missions->supervisor, &controller->sealed, &variables, error) < 0)
		return NULL;
	strlist_add_all(granted, &variables.granted);
	strlist_take(granted, xasprintf("EPHRUN_PROJECT=%s", controller->slug));
	strlist_take(granted, xasprintf("EPHRUN_WAKE=%s", wakes));
	strlist_take(granted, xasprintf("EPHRUN_SEEN=%" PRId64, controller->seen));
	_cleanup_(request_freep) Request *request =
		request_new_internal(sandbox, &variables.caller, controller->run.id);
	request->params = json_copy(controller->order);
	request->directory = xstrdup(sandbox->path);
	return request_load_settings(request, error) < 0 ? NULL : TAKE_POINTER(request);
}

int run_is_wanted(const Run *run, Error *error)
{
	_cleanup_controller_ ProjectController now = { 0 };

	if (controller_load_running(run->missions->db, run->controller.run.id, &now, error) == 0)
		return 1;
	return error->code == ERROR_NOT_FOUND ? 0 : -1;
}

/* 1 if it has begun one. Else one is in the record already, or none is due. */
static int claim(Run *run, const char *slug, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	ProjectController *controller = &run->controller;
	Db *db = run->missions->db;

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    project_load(db, slug, &run->project, error) < 0 || controller_load(db, slug, controller, error) < 0)
		return -1;
	int64_t now_ms = wall_ms();
	if (controller_next(controller, now_ms) != now_ms)
		return 0;
	controller->runs++;
	controller->run.id = xstrdup(random_hex(16).text);
	controller->run.edition = controller->edition;
	controller->run.wakes = timing_begin_run(&controller->timing, now_ms);
	if (conversation_last(db, slug, &controller->run.sees, error) < 0 ||
	    controller_save(db, controller, error) < 0 || transaction_commit(&transaction, error) < 0)
		return -1;
	return 1;
}

static void start(Run *run)
{
	bool is_command = json_get(run->controller.order, "command");
	Error why;

	FAULT_POINT("controller.claimed");
	if ((is_command ? run_command(run, &why) : run_start_mission(run, &why)) == 0)
		return;
	run->verdict = RUN_FAILED;
	run->trouble = xasprintf("it could not be run: %s%s%s", why.message, *why.hint ? "\nhint: " : "", why.hint);
}

/* A mission has gone on without a supervisor. A command's session is deleted as its sandbox is loaded. */
static int take_over(Run *run, Error *error)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = project_sandbox(run->missions, &run->project, error);

	if ((!sandbox && error->code != ERROR_NOT_FOUND) ||
	    controller_find_mission(run->missions->db, &run->controller, &run->mission, error) < 0)
		return -1;
	if (!run->mission) {
		run->verdict = RUN_FAILED;
		run->trouble = xstrdup("it was cut short, as by the supervisor's end");
	}
	return 0;
}

/* One that cannot be deleted, as when the user has a shell in it, is tried again after the next run. */
static void forget_old_missions(Run *run)
{
	StringList *ids = &run->controller.missions;
	_cleanup_(strlist_clear) StringList all = TAKE_STRUCT(*ids);

	strlist_add(&all, run->mission);
	for (size_t i = 0; i < all.count; i++) {
		_cleanup_json_ Json *params = json_new(JSON_OBJECT);
		bool is_old = i + MISSIONS_KEPT < all.count;
		Error error;

		json_set_string(params, "mission_id", all.items[i]);
		_cleanup_json_ Json *removed =
			is_old ? own_call(run->missions->supervisor, OPERATION_MISSION_RM, params, NULL, &error) : NULL;
		if (!is_old || (!removed && error.code != ERROR_NOT_FOUND))
			strlist_add(ids, all.items[i]);
	}
}

static int deliver(const Run *run, Delivered *delivered, Error *error)
{
	const char *slug = run->project.slug;
	Db *db = run->missions->db;

	if (run->said && run->said[strspn(run->said, " \t\r\n")] &&
	    conversation_deliver(db, slug, &(Delivery){ SENDER_CONTROLLER, run->said, .mission = run->mission },
				 delivered, error) < 0)
		return -1;
	if (run->verdict == RUN_SUCCEEDED)
		return 0;
	return conversation_note(db, slug, error, "the controller's run %s: %s",
				 run->verdict == RUN_FAILED ? "failed" : "was stopped", run->trouble);
}

static int settle(Run *run, Delivered *delivered, Error *error)
{
	HOLD(&run->missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };
	_cleanup_controller_ ProjectController controller = { 0 };
	Db *db = run->missions->db;

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    controller_load(db, run->project.slug, &controller, error) < 0)
		return -1;
	if (!text_equal(controller.run.id, run->controller.run.id))
		return error_set(error, ERROR_NOT_FOUND, "the project was deleted, and made anew");
	/* One that has been dismissed has no say, and its successor is not to blame. */
	if (controller.run.edition != controller.edition) {
		run->verdict = RUN_STOPPED;
		/* Its successor gets the news that it did not see to. */
		controller.timing.wakes |=
			controller.run.wakes & ~(unsigned)(WAKE_SCHEDULE | WAKE_REQUEST | WAKE_RETRY);
		replace_string(&run->said, NULL);
		replace_string(&run->trouble, xstrdup("the controller was changed or removed"));
	}
	if (run->verdict == RUN_SUCCEEDED)
		controller.seen = controller.run.sees;
	controller.ended_ms = wall_ms();
	timing_end_run(&controller.timing, run->verdict, controller.run.wakes, controller.ended_ms);
	replace_string(&controller.run.id, NULL);
	strlist_clear(&controller.missions);
	strlist_add_all(&controller.missions, &run->controller.missions);
	if (controller_save(db, &controller, error) < 0 || deliver(run, delivered, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

static int finish(Run *run, Error *error)
{
	Delivered delivered = { 0 };

	if (run->mission && run_follow_mission(run, error) < 0)
		return -1;
	/* What fails because the supervisor is on its way out is for the next one to judge. */
	if (missions_are_exiting(run->missions))
		return 0;
	if (run->mission)
		forget_old_missions(run);
	FAULT_POINT("controller.ending");
	if (settle(run, &delivered, error) < 0)
		return -1;
	project_announce(run->missions, &run->project,
			 run->verdict == RUN_SUCCEEDED ? "controller.completed" : "controller.failed", run->trouble);
	return 0;
}

int run_perform(Missions *missions, const char *slug, Error *error)
{
	_cleanup_(run_clear) Run run = { .missions = missions };
	int begun = claim(&run, slug, error);

	if (begun < 0 || !run.controller.run.id)
		return MIN(begun, 0);
	if (begun)
		start(&run);
	else if (take_over(&run, error) < 0)
		return -1;
	return finish(&run, error);
}
