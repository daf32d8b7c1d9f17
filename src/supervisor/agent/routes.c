/* `agent`, which is `run` with a profile's command, and the list of profiles. */
#include "src/base/text.h"
#include "src/supervisor/agent/agent.h"
#include "src/supervisor/agent/program.h"
#include "src/supervisor/branching.h"
#include "src/supervisor/op_run.h"
#include "src/supervisor/operations.h"

/* The first agent's login and transcripts lie in the session's home. */
static int check_same_agent(const Request *request, const char *name, const Profile *profile, Error *error)
{
	_cleanup_session_ Session *session = name ? session_acquire(request->sandbox, name, error) : NULL;

	if (session && session->terms.mission) {
		error_set(error, ERROR_USAGE, "the session %s belongs to a mission, which must not see your login",
			  name);
		return error_hint(error, "make a session of your own from it with 'ephrun fork %s NEW'", name);
	}
	if (!session || !session->terms.agent || text_equal(session->terms.agent, profile->name))
		return 0;
	error_set(error, ERROR_USAGE, "the session %s belongs to %s, whose login %s must not see", name,
		  session->terms.agent, profile->name);
	return error_hint(error, "publish it, and start %s in a session of its own", profile->name);
}

static int run_agent(const Start *start, Session *session, const Profile *profile, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList granted = { 0 };
	Request *request = start->request;
	const Terms *terms = &session->terms;

	if (agent_command(request, profile, terms, &argv, error) < 0 ||
	    IN_PHASE(&request->caller, "move in", agent_move_in(request, session, profile, error)) < 0) {
		if (start->created)
			session_delete(session);
		return -1;
	}
	if (terms->network == NETWORK_DENY && terms->host_ports.count == 0 && profile->lines[PROFILE_ALLOW].count > 0)
		caller_warn(&request->caller,
			    "%s has no network, so %s cannot reach its model without --net restricted", session->name,
			    profile->name);
	json_get_strings(request->params, "arguments", &argv);
	/* By these an agent knows which keyboard protocol it may ask for. */
	strlist_add(&granted, "TERM_PROGRAM");
	strlist_add(&granted, "TERM_PROGRAM_VERSION");
	agent_variables(request, profile, &granted);
	return run_start(start, session, &argv, &granted, error);
}

static int op_agent(Request *request, Error *error)
{
	const char *name = json_get_string(request->params, "profile");
	_cleanup_(profile_clear) Profile profile = { 0 };
	_cleanup_(terms_clear) Terms terms = { 0 };
	Start start = { .request = request, .terms = &terms, .name = json_get_string(request->params, "session") };
	bool repeated;

	if (!name)
		return error_set(error, ERROR_USAGE, "name a profile; 'ephrun agent' by itself lists them");
	int result = run_check(request, &repeated, error);
	if (result < 0 || repeated)
		return result;
	if (profile_load(&request->settings->profiles, name, &profile, error) < 0 ||
	    check_same_agent(request, start.name, &profile, error) < 0)
		return -1;
	terms_from_json(request->params, &terms);
	terms.agent = xstrdup(profile.name);
	start.prefix = profile.name;
	branching_read(&start, BRANCH_PREFERRED);
	_cleanup_session_ Session *session = start_session(&start, error);
	return session ? run_agent(&start, session, &profile, error) : -1;
}

static int op_profiles(Request *request, Error *error)
{
	_cleanup_(profile_list_clear) ProfileList profiles = { 0 };
	_cleanup_settings_ Settings *settings = settings_load(request->supervisor->instance.settings_path, NULL, error);

	if (!settings)
		return -1;
	json_get_strings(request->params, "environment", &request->environment);
	profile_load_all(&settings->profiles, &profiles);
	Json *items = json_set(request->result, "profiles", json_new(JSON_ARRAY));
	ARRAY_FOREACH(profile, &profiles) {
		_cleanup_(strlist_clear) StringList command = { 0 };
		Json *item = json_append(items, json_new(JSON_OBJECT));

		profile_words(profile, PROFILE_COMMAND, &command);
		_cleanup_free_ char *path = command.count > 0 ? program_find(command.items[0], launch_home(request),
									     request_variable(request, "PATH"))
							      : NULL;
		json_set_string(item, "name", profile->name);
		json_set_boolean(item, "built_in", profile->built_in);
		json_set(item, "command", json_new_strings(&command));
		json_set_boolean(item, "installed", path != NULL);
		json_set_string(item, "path", path);
	}
	return 0;
}

const Route agent_routes[OPERATION_COUNT] = {
	[OPERATION_AGENT] = { op_agent, .creates = true },
	[OPERATION_PROFILES] = { op_profiles },
};
