/* The end of a turn that went well: a question waits for the user, and work is published or left for review. */
#include <inttypes.h>

#include "src/base/fault.h"
#include "src/mission/agents/agents.h"
#include "src/mission/control/control.h"
#include "src/mission/events.h"
#include "src/mission/projects/projects.h"
#include "src/mission/runner.h"
#include "src/supervisor/command.h"
#include "src/supervisor/own_call.h"

#define QUESTION_MAX 900
/* It goes to the agent together with a message, in one argument. */
#define REFUSAL_MAX (16 * KIB)

/* Allocated, without the spaces and emphasis around it; "" if there is none. */
static char *last_line(const char *text)
{
	static const char padding[] = " \t\r\n*_";
	size_t end = text ? strlen(text) : 0;
	size_t start;

	while (end > 0 && strchr(padding, text[end - 1]))
		end--;
	for (start = end; start > 0 && text[start - 1] != '\n';)
		start--;
	while (start < end && strchr(padding, text[start]))
		start++;
	return end > 0 ? xstrndup(text + start, end - start) : xstrdup("");
}

static int ask(Runner *runner, const char *question)
{
	_cleanup_free_ char *shortened = text_cut(question + strspn(question, " \t*_"), QUESTION_MAX);
	Error why;

	error_set(&why, ERROR_FAILED, "%s", shortened);
	error_hint(&why, "answer with 'ephrun mission send %s TEXT'", runner->id);
	return runner_end(runner, MISSION_NEEDS_YOU, "question", &why);
}

static int count_changes(const Runner *runner, size_t *count, Error *error)
{
	_cleanup_json_ Json *params = runner_params(runner);
	_cleanup_json_ Json *status = own_call(runner->missions->supervisor, OPERATION_STATUS, params, NULL, error);

	*count = json_count(json_get(status, "changes"));
	return status ? 0 : -1;
}

static int tell_refusal(Runner *runner, const Json *failure, Error *why)
{
	const char *output = json_get_string(json_get(failure, "check"), "output");
	const char *reason = error_code_name(why->code);
	_cleanup_free_ char *text = xasprintf("%s%s%s", why->message, output ? "\n" : "", output ?: "");

	if (why->code == ERROR_CONFLICT || why->code == ERROR_CHECK_FAILED) {
		replace_string(&runner->mission.progress.refusal, text_abridge(text, REFUSAL_MAX));
		error_hint(why,
			   "its work is kept; 'ephrun mission send %s TEXT' brings head into its session and has the "
			   "agent mend it",
			   runner->id);
	}
	if (mission_event_add(runner->missions, &runner->mission, event_new("error", text), &(Error){ 0 }) < 0)
		supervisor_log("cannot write the events of %s", runner->id);
	return runner_end(runner, why->code == ERROR_CHECK_FAILED ? MISSION_FAILED : MISSION_NEEDS_YOU, reason, why);
}

static int publish(Runner *runner, Error *error)
{
	Mission *mission = &runner->mission;
	_cleanup_json_ Json *params = runner_params(runner);
	_cleanup_json_ Json *failure = NULL;
	_cleanup_free_ char *key = runner_publish_key(mission);
	Error done;

	json_set_string(params, "idempotency_key", key);
	json_set_string(params, "message", mission->title);
	if (json_get(mission->order, "check"))
		json_set(params, "check", json_copy(json_get(mission->order, "check")));
	_cleanup_json_ Json *result =
		own_call(runner->missions->supervisor, OPERATION_PUBLISH, params, &failure, error);
	/* It was stopped meanwhile, or its grant was lowered, so this step is looked at again. */
	if (!result && runner_refresh(runner, &done) == 0 &&
	    (mission->stop ||
	     (error->code == ERROR_FORBIDDEN && mission_may_publish(runner->missions, mission, &done) == 0)))
		return 0;
	if (!result)
		return error_code_is_refusal(error->code) ? tell_refusal(runner, failure, error) : -1;
	FAULT_POINT("mission.published");
	size_t count = json_count(json_get(result, "changes"));
	if (count == 0) {
		error_set(&done, ERROR_FAILED, "it changed nothing");
		return runner_end(runner, MISSION_COMPLETED, "no_changes", &done);
	}
	mission->progress.revision = json_get_integer(result, "revision");
	error_set(&done, ERROR_FAILED, "it published %zu change%s as revision %" PRId64, count, plural(count),
		  mission->progress.revision);
	return runner_end(runner, MISSION_COMPLETED, "published", &done);
}

/* A session with nothing to review would pile up among the open ones. One with a shell in it is the user's. */
static int close_unchanged(Runner *runner, Error *error)
{
	_cleanup_(request_freep) Request *request = runner_request(runner, error);
	_cleanup_session_ Session *session = request ? runner_session(runner) : NULL;

	if (!request || (session && commands_running(session, NULL) == 0 &&
			 session_close(request, session, CLOSED_FINISHED, error) < 0))
		return -1;
	return 0;
}

static bool was_closed_unchanged(const Runner *runner)
{
	Workspace workspace;
	Error ignored;

	return workspace_load(runner->sandbox->stack, runner->mission.progress.workspace, &workspace, &ignored) > 0 &&
	       workspace.closed_ms && workspace.closure == CLOSED_FINISHED;
}

static int leave_for_review(Runner *runner, size_t count)
{
	const char *session = runner->mission.progress.session;
	Error done;

	if (count == 0) {
		error_set(&done, ERROR_FAILED, "it changed nothing");
		return runner_end(runner, MISSION_COMPLETED, "no_changes", &done);
	}
	error_set(&done, ERROR_FAILED, "it left %zu change%s for review in the session %s", count, plural(count),
		  session);
	error_hint(&done, "see them with 'ephrun diff %s'; then 'ephrun publish %s' or 'ephrun discard %s'", session,
		   session, session);
	return runner_end(runner, MISSION_COMPLETED, "review", &done);
}

int step_deliver(Runner *runner, Error *error)
{
	const Progress *progress = &runner->mission.progress;
	_cleanup_free_ char *line = last_line(progress->said);
	int publishes = mission_may_publish(runner->missions, &runner->mission, error);
	int64_t waiting;
	size_t changes = 0;

	if (publishes < 0 || mission_count_messages_waiting(runner->missions->db, runner->id, &waiting, error) < 0)
		return -1;
	if (waiting > 0)
		return runner_save(runner, STEP_PREPARE, COMMIT_ATOMIC, error);
	/* Its words are all its work, and whoever answers a question does so in the project's conversation. */
	if (mission_controller_run(&runner->mission))
		return leave_for_review(runner, 0);
	if (progress->question || text_after(line, QUESTION_MARKER))
		return ask(runner, progress->question ?: text_after(line, QUESTION_MARKER));
	/* After a crash, a session that is gone may have been published or closed by this very step. */
	int counted = count_changes(runner, &changes, error);
	if (counted < 0 && was_closed_unchanged(runner))
		return leave_for_review(runner, 0);
	if (counted < 0 && (!publishes || error->code != ERROR_NOT_FOUND))
		return -1;
	/* After work, a question is an offer of more. Without any, it is all that the turn came to. */
	if (counted == 0 && changes == 0 && text_ends_with(line, "?"))
		return ask(runner, line);
	if (publishes)
		return publish(runner, error);
	return changes == 0 && close_unchanged(runner, error) < 0 ? -1 : leave_for_review(runner, changes);
}
