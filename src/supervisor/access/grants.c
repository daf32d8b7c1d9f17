#include "src/supervisor/access/grants.h"

#include "src/supervisor/access/guard.h"
#include "src/supervisor/access/tenancy.h"
#include "src/supervisor/limits/limits.h"
#include "src/supervisor/session_terms.h"

static bool exceeds(const StringList *list, const StringList *most)
{
	ARRAY_FOREACH(item, list)
		if (!strlist_contains(most, *item))
			return true;
	return false;
}

const char *grants_find_excess(const Terms *terms, const Terms *most)
{
	if (terms->network > MAX(most->network, NETWORK_RESTRICTED))
		return "a wider network";
	if (exceeds(&terms->host_ports, &most->host_ports))
		return "ports of the host";
	if (exceeds(&terms->binds, &most->binds) || exceeds(&terms->read_only_binds, &most->read_only_binds) ||
	    terms->rootfs || terms->nspawn_file)
		return "paths of the host";
	if (terms->secrets.count > 0 || terms->repositories.count > 0 || terms->ssh_agent)
		return "credentials";
	return NULL;
}

int grants_refuse(const char *holder, const char *excess, Error *error)
{
	error_set(error, ERROR_FORBIDDEN, "%s has %s, which the settings do not give a token", holder, excess);
	return error_hint(error, "make one of your own, or use a token with the group " ACCESS_ADMIN);
}

/* Some operations go without them. */
static int need_settings(Request *request, Error *error)
{
	return request->settings ? 0 : request_load_settings(request, error);
}

int grants_check_limits(Request *request, Error *error)
{
	_cleanup_(terms_clear) Terms asked = { 0 };

	terms_from_json(request->params, &asked);
	if (terms_are_empty(&asked))
		return 0;
	if (need_settings(request, error) < 0)
		return -1;
	_cleanup_free_ char *excess = ceilings_find_excess(request, &asked);
	return excess ? guard_refuse(error, ACCESS_ADMIN, "%s", excess) : 0;
}

/* These look at a session's work, or end it. An operation that is not listed counts as acting within it. */
static bool stays_outside(const Request *request)
{
	static const bool outside[OPERATION_COUNT] = {
		[OPERATION_STATUS] = true,	 [OPERATION_DIFF] = true,    [OPERATION_PUBLISH] = true,
		[OPERATION_UPDATE] = true,	 [OPERATION_RESTORE] = true, [OPERATION_CONFLICTS] = true,
		[OPERATION_COMPARE] = true,	 [OPERATION_KEEP] = true,    [OPERATION_CHECKPOINT] = true,
		[OPERATION_ROLLBACK] = true,	 [OPERATION_EXPORT] = true,  [OPERATION_PS] = true,
		[OPERATION_COMMAND_READ] = true, [OPERATION_EVENTS] = true,  [OPERATION_ALLOW] = true,
		[OPERATION_PAUSE] = true,	 [OPERATION_RESUME] = true,  [OPERATION_SESSION_LIST] = true,
	};

	/* A check runs on the session's terms. */
	return outside[request->operation->id] && !json_get_string(request->params, "check");
}

/* The session's name starts a command's id. */
static Session *find_named(const Request *request)
{
	const Json *params = request->params;
	const char *id = json_get_string(params, "session")
				 ?: json_get_string(params, "workspace_session_id")
					    ?: json_get_string(params, "command_session_id");
	_cleanup_free_ char *name = id ? xstrndup(id, strcspn(id, ":")) : NULL;

	return name ? session_find(request->sandbox, name) : NULL;
}

int grants_check_locked_session(Request *request, const Session *session, Error *error)
{
	_cleanup_(terms_clear) Terms usual = { 0 };

	if (stays_outside(request))
		return 0;
	_cleanup_free_ char *holder = xasprintf("the session %s", session->name);
	if (session->terms.agent)
		return grants_refuse(holder, "an agent's credentials", error);
	/* What the user gives a session of a tenant's is given to that tenant, unless it was a tool that named it. */
	if ((tenancy_is_foreign(request->sandbox) && !request->sandbox->maker) ||
	    !grants_find_excess(&session->terms, &usual))
		return 0;
	if (need_settings(request, error) < 0 || session_terms_choose(request, &(Terms){ 0 }, &usual, error) < 0)
		return -1;
	const char *excess = grants_find_excess(&session->terms, &usual);
	return excess ? grants_refuse(holder, excess, error) : 0;
}

int grants_check_session(Request *request, Error *error)
{
	_cleanup_(session_unrefp) Session *session = stays_outside(request) ? NULL : find_named(request);

	if (!session)
		return 0;
	HOLD(&session->lock);
	return grants_check_locked_session(request, session, error);
}
