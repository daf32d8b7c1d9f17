/* A session's network: its mode, its rules and what was blocked. */
#include "src/supervisor/facility.h"

#include "netns/loopback.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/supervisor/network/blocked.h"
#include "src/supervisor/network/gateway.h"
#include "src/supervisor/request.h"

/* They must fit one request to the gateway. */
#define RULES_TEXT_MAX (96 * KIB)

static int normalize_rules(StringList *allow, Error *error)
{
	_cleanup_(strlist_clear) StringList normal = { 0 };
	_cleanup_(rules_clear) Rules all = { 0 };
	size_t size = 0;

	ARRAY_FOREACH(text, allow) {
		_cleanup_free_ char *rule = rule_normalize(*text, error);

		if (!rule)
			return -1;
		if (strlist_contains(&normal, rule))
			continue;
		size += sizeof(uint32_t) + strlen(rule) + 1;
		if (size > RULES_TEXT_MAX) {
			error_format(error, ERROR_LIMIT, "a session's network rules take at most %d KiB",
				     (int)(RULES_TEXT_MAX / KIB));
			return error_hint(error, "join some with *.DOMAIN or ADDRESS/BITS");
		}
		if (rules_add(&all, rule, error) < 0)
			return -1;
		strlist_take(&normal, TAKE_POINTER(rule));
	}
	strlist_clear(allow);
	*allow = TAKE_STRUCT(normal);
	return 0;
}

static bool says_deny(const Json *arguments)
{
	return text_equal(json_get_string(arguments, "network"), "deny");
}

/* A later rule opens a session that was denied; one that comes in the same breath as the denial is a mistake. */
static int refuse_contradiction(const Request *request, Error *error)
{
	const Terms *settings = &request->settings->terms;

	if (says_deny(request->params) || says_deny(json_get(request->params, "granted_terms"))) {
		error_format(error, ERROR_USAGE, "--net deny allows no host, and yet some are to be allowed");
		return error_hint(error, "use --net restricted, or leave out --allow");
	}
	if (settings->network == NETWORK_DENY && settings->allow.count > 0) {
		error_format(error, ERROR_SETTINGS, "your settings say 'net = deny', and also allow hosts");
		return error_hint(error, "write 'net = restricted', or remove the 'allow' lines");
	}
	return 0;
}

static int resolve(Request *request, Terms *terms, Error *error)
{
	if (terms->allow.count == 0)
		return 0;
	if (terms->network == NETWORK_DENY && refuse_contradiction(request, error) < 0)
		return -1;
	terms->network = MAX(terms->network, NETWORK_RESTRICTED);
	return normalize_rules(&terms->allow, error);
}

static int plan(const Site *site, Blueprint *blueprint, _unused_ Error *error)
{
	blueprint->spec.host_network = site->launch->terms.network == NETWORK_HOST;
	blueprint->spec.name_server = blueprint->spec.host_network ? NULL : GATEWAY_ADDRESS;
	return 0;
}

/* So that a spare has it running, and its packet filter too. The session sends the rules again, and hears any fault. */
static int start_gateway_ahead(const Site *site, Runtime *runtime, Error *error)
{
	Error ignored;

	if (network_start_gateway(runtime, site->directory, -1, error) < 0)
		return -1;
	if (site->launch->settings->transparent)
		network_send_rules(site->directory, &site->launch->terms, &ignored);
	return 0;
}

static int equip(const Site *site, Runtime *runtime, Error *error)
{
	if (site->launch->terms.network == NETWORK_HOST)
		return 0;
	_cleanup_close_ int netlink = runtime_open_netlink(runtime, error);
	if (netlink < 0 || loopback_bring_up(netlink, error) < 0)
		return -1;
	if (network_reaches_out(&site->launch->terms))
		return start_gateway_ahead(site, runtime, error);
	int resolver = network_open_resolver(runtime, error);
	runtime_swap_kept_fd(runtime, resolver);
	return resolver < 0 ? -1 : 0;
}

static int attach(Session *session, bool found, Error *error)
{
	return session->terms.network == NETWORK_HOST ? 0 : network_connect(session, found, error);
}

static void detach(Session *session, _unused_ bool ends)
{
	network_disconnect(session);
}

static int amend(Session *session, const Terms *next, Error *error)
{
	Error ignored;

	if ((next->network == NETWORK_HOST) != (session->terms.network == NETWORK_HOST))
		return AMEND_NEEDS_RESTART;
	if (!session->network || network_apply(session, next, error) == 0)
		return 0;
	network_apply(session, &session->terms, &ignored);
	return -1;
}

/* No command starts without the network that was asked for. */
static int admit(_unused_ Request *request, Session *session, _unused_ StringList *variables, Error *error)
{
	Network *network = session->network;

	if (!network || network->resolver >= 0)
		return 0;
	network_tend(session);
	int result = network->watch >= 0 && (network->egress != EGRESS_NONE || !network_reaches_out(&session->terms))
			     ? 0
			     : network_apply(session, &session->terms, error);
	network->deaths = 0;
	return result;
}

static void describe(Session *session, Json *item)
{
	json_set_string(item, "network", network_mode_name(session->terms.network));
	if (session->terms.allow.count > 0)
		json_set(item, "allow", json_new_strings(&session->terms.allow));
}

const Facility network_facility = {
	.resolve = resolve,
	.plan = plan,
	.equip = equip,
	.attach = attach,
	.detach = detach,
	.amend = amend,
	.admit = admit,
	.wake = network_tend,
	.describe = describe,
	.conclude = blocked_conclude,
};
