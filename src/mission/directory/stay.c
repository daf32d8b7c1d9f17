#include "src/mission/directory/stay.h"

void stay_clear(Stay *stay)
{
	if (stay->session)
		session_release(stay->session);
	terms_clear(&stay->terms);
	variables_clear(&stay->variables);
	mission_clear(&stay->mission);
}

static bool tells_of_terminal(const char *variable)
{
	return text_after(variable, "TERM=") || text_after(variable, "COLORTERM=");
}

/* The next turn may find the session running, so it must be started as the mission itself would start it. */
static void take_place_of_mission(const Stay *stay, Request *request)
{
	_cleanup_(strlist_clear) StringList own = TAKE_STRUCT(request->environment);

	ARRAY_FOREACH(variable, &stay->variables.caller)
		if (!tells_of_terminal(*variable))
			strlist_add(&request->environment, *variable);
	ARRAY_FOREACH(variable, &own) {
		_cleanup_free_ char *name = xstrndup(*variable, strcspn(*variable, "="));

		if (!strlist_find_variable(&request->environment, name))
			strlist_add(&request->environment, *variable);
	}
	replace_string(&request->directory,
		       xstrdup(json_get_string(stay->mission.order, "directory") ?: request->sandbox->path));
}

static int begin_throwaway(Stay *stay, Error *error)
{
	const Mission *mission = &stay->mission;

	mission_add_terms(mission, &stay->terms);
	replace_string(&stay->terms.agent, xstrdup(mission->agent));
	replace_string(&stay->terms.mission, xstrdup(mission->id));
	stay->start.terms = &stay->terms;
	stay->start.prefix = "shell";
	stay->start.ephemeral = true;
	stay->session = start_session(&stay->start, error);
	return stay->session ? 0 : -1;
}

int stay_begin(Stay *stay, Request *request, Error *error)
{
	const Mission *mission = &stay->mission;

	if (!mission_load_for(request, &stay->mission, error))
		return -1;
	if (!request->sandbox || !text_equal(request->sandbox->id, mission->sandbox_id)) {
		error_set(error, ERROR_USAGE, "%s works on %s", mission->id, mission->checkout);
		return error_hint(error, "name its sandbox, %s", mission->sandbox_id);
	}
	if (variables_unseal(request->supervisor, mission, &stay->variables, error) < 0)
		return -1;
	take_place_of_mission(stay, request);
	stay->start.request = request;
	_cleanup_session_ Session *session = session_acquire(request->sandbox, mission->progress.session, error);
	if (!session || !text_equal(session->terms.mission, mission->id)) {
		if (session)
			session_release(TAKE_POINTER(session));
		return begin_throwaway(stay, error);
	}
	stay->start.name = mission->progress.session;
	stay->was_running = session->runtime != NULL;
	stay->session = TAKE_POINTER(session);
	return session_start(request, stay->session, error);
}

const Route directory_routes[OPERATION_COUNT] = {
	[OPERATION_MISSION_SHELL] = { op_mission_shell },
	[OPERATION_MISSION_EXPORT] = { op_mission_export },
};
