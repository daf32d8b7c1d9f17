/* Coding agents in sessions of their own. A live session's ties to the host are in the hands of its courier. */
#include "src/supervisor/facility.h"

#include <inttypes.h>

#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/agent/agent.h"
#include "src/supervisor/agent/courier.h"
#include "src/supervisor/agent/program.h"

/* Within the sandbox's directory. */
#define STORES "agents"

/* Only the call that starts the agent adds its hosts: the user may take one away later, or the profile itself. */
static int resolve(Request *request, Terms *terms, Error *error)
{
	_cleanup_(profile_clear) Profile profile = { 0 };

	if (!terms->agent || !json_get_string(request->params, "profile"))
		return 0;
	if (profile_load(&request->settings->profiles, terms->agent, &profile, error) < 0)
		return -1;
	return agent_add_network(request, &profile, terms, error);
}

static void bind_place(Blueprint *blueprint, const Bearings *bearings, const char *source, const Place *place,
		       bool read_only)
{
	blueprint_bind(blueprint, blueprint_keep(blueprint, xstrdup(source)),
		       blueprint_keep(blueprint, path_join(bearings->home, place->inside)), read_only);
}

static int plan(const Site *site, Blueprint *blueprint, Error *error)
{
	const Launch *launch = site->launch;
	_cleanup_(profile_clear) Profile profile = { 0 };
	_cleanup_(strlist_clear) StringList programs = { 0 };
	_cleanup_(strlist_clear) StringList stores = { 0 };
	const Bearings bearings = { &profile, launch->home, NULL, site->sandbox->path, site->sandbox->path };

	/* A session outlives its profile. */
	if (!launch->terms.agent || profile_load(&launch->settings->profiles, launch->terms.agent, &profile, error) < 0)
		return 0;
	program_plan(profile.lines[PROFILE_COMMAND].items[0].items[0], launch, site->sandbox->path, blueprint);
	profile_words(&profile, PROFILE_PROGRAM, &programs);
	ARRAY_FOREACH(path, &programs) {
		_cleanup_(place_clear) Place place = place_find(&bearings, *path);

		if (access(place.host, F_OK) == 0)
			bind_place(blueprint, &bearings, place.host, &place, true);
	}
	/* A mission has a home of its own that lasts. */
	if (!launch->terms.mission)
		profile_words(&profile, PROFILE_STORE, &stores);
	ARRAY_FOREACH(path, &stores) {
		_cleanup_(place_clear) Place place = place_find(&bearings, *path);
		_cleanup_free_ char *source = xasprintf("%s/" STORES "/%s-%016" PRIx64, site->sandbox->stack->directory,
							profile.name, hash_text(HASH_START, place.inside));

		if (make_directories(AT_FDCWD, source, 0700) < 0)
			return error_errno(error, "cannot make %s", source);
		bind_place(blueprint, &bearings, source, &place, false);
	}
	return 0;
}

static Ties *take_ties(Session *session, Error *error)
{
	if (session->courier)
		return courier_stop(TAKE_POINTER(session->courier));
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	return ties_load(directory, session->kept_home, session->sandbox->path, error);
}

static int hand_over_ties(Session *session, Ties *ties, Error *error)
{
	if (!session->runtime || ties->logins.count == 0) {
		ties_free(ties);
		return 0;
	}
	session->courier = courier_start(ties, error);
	return session->courier ? 0 : -1;
}

int agent_move_in(Request *request, Session *session, const Profile *profile, Error *error)
{
	_cleanup_(strlist_clear) StringList warnings = { 0 };
	_cleanup_(ties_freep) Ties *ties = take_ties(session, error);
	const Bearings bearings = { profile, launch_home(request), &request->environment, session->sandbox->path,
				    request_directory(request) };

	if (!ties || ties_renew(ties, &bearings, &warnings, error) < 0)
		return -1;
	ARRAY_FOREACH(warning, &warnings)
		caller_warn(&request->caller, "%s", *warning);
	return hand_over_ties(session, TAKE_POINTER(ties), error);
}

static int attach(Session *session, _unused_ bool found, Error *error)
{
	if (!session->terms.agent)
		return 0;
	Ties *ties = take_ties(session, error);
	return ties ? hand_over_ties(session, ties, error) : -1;
}

static void detach(Session *session, _unused_ bool ends)
{
	_cleanup_(strlist_clear) StringList warnings = { 0 };
	Error error;
	_cleanup_(ties_freep) Ties *ties = session->terms.agent ? take_ties(session, &error) : NULL;

	if (ties)
		ties_collect(ties, &warnings);
	ARRAY_FOREACH(warning, &warnings)
		supervisor_log("%s: %s", session->name, *warning);
}

static int amend(Session *session, const Terms *next, _unused_ Error *error)
{
	return text_equal(session->terms.agent, next->agent) ? 0 : AMEND_NEEDS_RESTART;
}

static void conclude(Session *session, _unused_ const CommandRecord *record, Json *outcome)
{
	_cleanup_(strlist_clear) StringList warnings = { 0 };
	Error error;

	if (!session->terms.agent)
		return;
	json_set_string(outcome, "agent", session->terms.agent);
	json_get_strings(outcome, "warnings", &warnings);
	Ties *ties = take_ties(session, &error);
	if (ties)
		ties_collect(ties, &warnings);
	if (!ties || hand_over_ties(session, ties, &error) < 0)
		strlist_add(&warnings, error.message);
	if (warnings.count > 0)
		json_set(outcome, "warnings", json_new_strings(&warnings));
}

const Facility agent_facility = {
	.resolve = resolve,
	.plan = plan,
	.attach = attach,
	.detach = detach,
	.amend = amend,
	.conclude = conclude,
};
