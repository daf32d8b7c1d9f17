/* The beginning of a turn: choosing its message, and starting the agent's program in the mission's session. */
#include <inttypes.h>

#include "src/base/fault.h"
#include "src/mission/agents/agents.h"
#include "src/mission/charter.h"
#include "src/mission/control/control.h"
#include "src/mission/directory/directory.h"
#include "src/mission/events.h"
#include "src/mission/library/library.h"
#include "src/mission/projects/projects.h"
#include "src/mission/runner.h"
#include "src/supervisor/agent/agent.h"
#include "src/supervisor/branching.h"
#include "src/supervisor/exec/elsewhere.h"
#include "src/supervisor/own_call.h"

static const char go_on[] = "You were interrupted. Look at what is done already, and finish what you were last asked.";

static const char mend[] = "Your work was not published, for the reason below. What others have published meanwhile is "
			   "now merged into your files, with markers where it conflicts.";

static const char instructions[] =
	"You are running unattended, in a private copy of the project. Leave your work in its files: it is merged or "
	"reviewed once you have finished. If you cannot go on without an answer from the user, stop, and end your last "
	"message with a line that starts with \"" QUESTION_MARKER "\".\n";

/* What kept the last turn from being published is in head, and the agent can only mend what it sees. */
static void bring_in_head(Runner *runner)
{
	_cleanup_json_ Json *params = runner_params(runner);
	Error error;

	/* The user has settled it, and the name may be another session's by now. */
	if (!runner_has_session(runner)) {
		replace_string(&runner->mission.progress.refusal, NULL);
		return;
	}
	_cleanup_json_ Json *result = own_call(runner->missions->supervisor, OPERATION_UPDATE, params, NULL, &error);

	if (!result && error.code != ERROR_NOT_FOUND && error.code != ERROR_CONFLICT)
		supervisor_log("cannot update the session of %s: %s", runner->id, error.message);
}

int step_prepare(Runner *runner, Error *error)
{
	Progress *progress = &runner->mission.progress;
	Db *db = runner->missions->db;
	_cleanup_transaction_ Transaction transaction = { 0 };
	bool takes_message = !progress->unfinished;

	if (project_is_paused(runner->missions, &runner->mission, error))
		return runner_end(runner, MISSION_PENDING, "waiting", error);
	if (progress->refusal)
		bring_in_head(runner);
	progress->step = STEP_START;
	progress->turn++;
	progress->command = progress->log_offset = progress->concluded = 0;
	progress->unfinished = true;
	replace_string(&progress->operation, xstrdup(random_hex(16).text));
	replace_string(&progress->said, NULL);
	replace_string(&progress->question, NULL);
	replace_string(&progress->fault, NULL);
	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    (takes_message && mission_take_message(db, runner->id, progress->turn, error) < 0) ||
	    mission_save_progress(db, &runner->mission, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

/* An agent that cannot resume is told again what it was last asked. */
static char *choose_prompt(const Runner *runner, Error *error)
{
	const Progress *progress = &runner->mission.progress;
	bool own;
	_cleanup_free_ char *message =
		mission_get_message(runner->missions->db, runner->id, progress->turn, &own, error);

	if (!message || !progress->conversation)
		return TAKE_POINTER(message);
	if (progress->refusal)
		return xasprintf("%s\n\n%s\n\n%s\n\n%s", mend, progress->refusal,
				 own ? "The user says:" : "Mend that. You were last asked:", message);
	return own ? TAKE_POINTER(message) : xasprintf("%s That was:\n\n%s", go_on, message);
}

/* The session of the last turn; or if that is closed, a new one on head, which has the same home. */
static Session *open_session(Runner *runner, Start *start, const Profile *profile, Error *error)
{
	Progress *progress = &runner->mission.progress;
	_cleanup_(terms_clear) Terms terms = { 0 };

	mission_add_terms(&runner->mission, &terms);
	replace_string(&terms.agent, xstrdup(profile->name));
	replace_string(&terms.mission, xstrdup(runner->id));
	if (agents_add_terms(start->request, profile, &terms, error) < 0)
		return NULL;
	branching_read(start, BRANCH_PREFERRED);
	/* --from is where the mission begins. A later session has to see what the first one published. */
	if (progress->workspace && start->branching == BRANCH_DEMANDED) {
		start->from = NULL;
		start->branching = BRANCH_PREFERRED;
	}
	for (int64_t clashes = 1;; clashes++) {
		Start attempt = *start;

		attempt.name = progress->session;
		attempt.terms = &terms;
		_cleanup_session_ Session *session = start_session(&attempt, error);
		if (!session || text_equal(session->terms.mission, runner->id))
			return TAKE_POINTER(session);
		replace_string(&progress->session, xasprintf("%s-%" PRId64, runner->id, clashes));
	}
}

static int check_installed(Runner *runner, Request *request, const Profile *profile, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(terms_clear) Terms terms = { 0 };

	terms_overlay(&terms, &request->settings->terms);
	mission_add_terms(&runner->mission, &terms);
	terms.image = terms.image ?: sandbox_image(runner->sandbox);
	/* Where it may be placed on a node, that has to be asked. */
	if (terms.node || terms.preferred_region || terms.required_labels.count + terms.anti_affinity_keys.count > 0)
		return 0;
	return agent_command(request, profile, &terms, &argv, error);
}

/* Allocated. From here on, the turn's paths below ~ are those of the node. */
static char *find_on_node(Request *request, Session *session, const Profile *profile, Error *error)
{
	_cleanup_free_ char *home = NULL;
	char *program =
		elsewhere->find_program(session, profile->lines[PROFILE_COMMAND].items[0].items[0], &home, error);

	if (!program && error->code == ERROR_NOT_FOUND) {
		error_format_context(error, "%s is not installed on the node %s", profile->name, session->terms.node);
		error_format_hint(error,
				  "install it there, or give its path as 'command' under [agent %s] in that node's "
				  "ephrun.conf",
				  profile->name);
	}
	if (!program)
		return NULL;
	_cleanup_(strlist_clear) StringList former = TAKE_STRUCT(request->environment);
	strlist_take(&request->environment, xasprintf("HOME=%s", home));
	strlist_add_all(&request->environment, &former);
	return program;
}

static int launch(Runner *runner, const Start *start, Turn turn, Error *error)
{
	_cleanup_(charter_clear) Charter charter = { 0 };
	_cleanup_(pass_clear) Pass pass = { 0 };
	_cleanup_(buffer_clear) Buffer briefing = { 0 };
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList granted = { 0 };
	Mission *mission = &runner->mission;
	Request *request = start->request;
	CommandSpec spec = {
		.argv = &argv,
		.directory = request_directory(request),
		.umask = 022,
		.timeout_ms = json_get_integer(mission->order, "timeout_ms"),
		.stream = -1,
	};

	turn.pass = &pass;
	/* None of that holds for a controller, whose prompt says how it ends. */
	buffer_append_text(&briefing, mission_controller_run(mission) ? "" : instructions);
	if (charter_draw_up(runner->missions, mission, request, turn.profile, &charter, error) < 0 ||
	    broker_admit(request, turn.session, &charter, &pass, error) < 0 ||
	    project_brief(runner->missions, mission, &briefing, error) < 0)
		return -1;
	buffer_append_text(&briefing, pass.briefing ?: "");
	turn.briefing = buffer_text(&briefing);
	strlist_add_all(&granted, &runner->variables.granted);
	if (directory_write_settings(request, mission, turn.session, error) < 0 ||
	    agents_prepare(request, &turn, &argv, &granted, error) < 0 ||
	    library_furnish(request, &turn, &argv, &granted, error) < 0)
		return -1;
	strlist_take(&granted, xasprintf("EPHRUN_MISSION=%s", mission->id));
	FAULT_POINT("mission.starting");
	if (start_command(start, turn.session, &spec, &granted, AFTER_KEEP_RECORD, error) < 0)
		return -1;
	mission->progress.command = spec.number;
	return 0;
}

static int start_turn(Runner *runner, const char *prompt, Error *error)
{
	_cleanup_(request_freep) Request *request = runner_request(runner, error);
	_cleanup_(profile_clear) Profile profile = { 0 };
	Mission *mission = &runner->mission;
	Start start = { .request = request, .only_new_terms = true };

	if (!request || profile_load(&request->settings->profiles, mission->agent, &profile, error) < 0)
		return -1;
	if (check_installed(runner, request, &profile, error) < 0)
		return runner_end(runner, MISSION_FAILED, "not_installed", error);
	_cleanup_session_ Session *session = open_session(runner, &start, &profile, error);
	if (!session)
		return -1;
	_cleanup_free_ char *program = session->terms.node ? find_on_node(request, session, &profile, error) : NULL;
	if (session->terms.node && !program) {
		if (session->last_command == 0)
			session_delete(session);
		return error->code == ERROR_NOT_FOUND ? runner_end(runner, MISSION_FAILED, "not_installed", error) : -1;
	}
	_cleanup_free_ char *home = directory_path(runner->missions->supervisor, mission->id, MISSION_HOME);
	Turn turn = {
		.mission = mission,
		.profile = &profile,
		.session = session,
		.home = home,
		.program = program,
		.prompt = prompt,
		.conversation = mission->progress.conversation,
		.model = json_get_string(mission->order, "model"),
	};
	int64_t former = TAKE(mission->progress.workspace, session->id);
	if (runner_save(runner, STEP_START, COMMIT_ATOMIC, error) == 0 && launch(runner, &start, turn, error) == 0)
		return 0;
	/* A new session goes again if its first command is refused. */
	if (session->closed)
		mission->progress.workspace = former;
	return -1;
}

int step_start(Runner *runner, Error *error)
{
	Mission *mission = &runner->mission;
	_cleanup_free_ char *prompt = choose_prompt(runner, error);
	_cleanup_free_ char *started = NULL;
	Error overrun;

	if (!prompt ||
	    command_record_find_operation(runner->sandbox->stack->db, mission->progress.operation, &started, error) < 0)
		return -1;
	if (started) {
		mission->progress.command = strtoll(strrchr(started, ':') + 1, NULL, 10);
	} else {
		if (!mission->stop && charter_check_budget(runner->missions, mission, &overrun) < 0)
			mission->stop = xstrdup("budget");
		if (mission->stop)
			return runner_end_stopped(runner);
		if (start_turn(runner, prompt, error) < 0)
			return -1;
	}
	if (mission->status != MISSION_ACTIVE)
		return 0;
	FAULT_POINT("mission.started");
	mission->progress.step = STEP_FOLLOW;
	Json *event = event_new("message", prompt);
	json_set_string(event, "role", "user");
	if (mission_event_add(runner->missions, mission, event, error) < 0)
		return -1;
	return runner_save(runner, STEP_FOLLOW, COMMIT_ATOMIC, error);
}
