/*
 * --secret and --ssh-agent. A session's terms remember every secret that it was given, but a command gets only those
 * that its own call names.
 */
#include "src/mission/control/control.h"
#include "src/mission/secrets/given.h"
#include "src/mission/secrets/ssh_agent.h"
#include "src/mission/secrets/store.h"

/* By the call, or by the flags of the MCP server that makes it. */
static void list_asked(const Request *request, StringList *names)
{
	json_get_strings(json_get(request->params, "granted_terms"), "secrets", names);
	json_get_strings(request->params, "secrets", names);
	strlist_sort_paths(names);
}

static bool asks_for_ssh_agent(const Request *request)
{
	return json_get_boolean(request->params, "ssh_agent") ||
	       json_get_boolean(json_get(request->params, "granted_terms"), "ssh_agent");
}

/* Every session is kept from the key, whether it uses secrets or not; until there is a store, there is no key. */
static int guard_key(const Sandbox *sandbox, const Settings *settings, const Terms *terms, const RuntimeSpec *spec,
		     Error *error)
{
	_cleanup_free_ char *store = missions_path(sandbox->supervisor, SECRETS_DIRECTORY);

	return access(store, F_OK) == 0 ? key_check_unseen(sandbox, settings, terms, spec, error) : 0;
}

/* One that the session had earlier may have been removed since, which must not keep its terms from changing. */
static int check_asked(const Request *request, const Terms *terms, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	list_asked(request, &names);
	ARRAY_FOREACH(name, &names) {
		_cleanup_(secret_clear) Secret secret = { 0 };

		if (strlist_contains(&terms->secrets, *name) &&
		    (store_check_name(*name, error) < 0 || secret_load(request->supervisor, *name, &secret, error) < 0))
			return -1;
	}
	return 0;
}

static int resolve(Request *request, Terms *terms, Error *error)
{
	if ((terms->secrets.count > 0 && check_asked(request, terms, error) < 0) ||
	    (terms->ssh_agent && asks_for_ssh_agent(request) && ssh_agent_check(request, error) < 0))
		return -1;
	return guard_key(request->sandbox, request->settings, terms, NULL, error);
}

static int plan(const Site *site, Blueprint *blueprint, Error *error)
{
	if (site->launch->terms.ssh_agent)
		ssh_agent_plan(site, blueprint);
	return guard_key(site->sandbox, site->launch->settings, &site->launch->terms, &blueprint->spec, error);
}

static int equip(const Site *site, _unused_ Runtime *runtime, Error *error)
{
	return site->launch->terms.ssh_agent ? ssh_agent_equip(site, error) : 0;
}

static int amend(Session *session, const Terms *next, _unused_ Error *error)
{
	return next->ssh_agent == session->terms.ssh_agent ? 0 : AMEND_NEEDS_RESTART;
}

static int admit(Request *request, Session *session, StringList *variables, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	/* A check runs under the request of the call that publishes, and gets nothing that this asked for. */
	if (session_is_hidden(session) && !text_after(session->name, CONTROL_SESSION))
		return 0;
	/* This comes first, since it may give the session a new init. */
	if (session->terms.ssh_agent &&
	    ssh_agent_admit(request, session, asks_for_ssh_agent(request), variables, error) < 0)
		return -1;
	list_asked(request, &names);
	if (names.count == 0 && session->terms.secrets.count == 0)
		return 0;
	return given_hand_over(request, session, &names, variables, error);
}

static void review(Request *request, Session *session, const ChangeSet *changes)
{
	if (session->terms.secrets.count > 0 && changes->count > 0)
		given_warn_of_files(request, session, changes);
}

const Facility secret_facility = {
	.resolve = resolve,
	.plan = plan,
	.equip = equip,
	.amend = amend,
	.admit = admit,
	.review = review,
};
