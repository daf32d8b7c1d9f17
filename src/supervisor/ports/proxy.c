#include "src/supervisor/ports/proxy.h"

#include <ctype.h>

#include "netns/upstream.h"
#include "src/base/text.h"
#include "src/supervisor/network/gateway.h"

/* They must fit one request to the gateway. */
#define UPSTREAM_TEXT_MAX (64 * KIB)

static char *in_upper_case(const char *name)
{
	char *upper = xstrdup(name);

	for (char *letter = upper; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	return upper;
}

/* Programs disagree on which they read. */
static void set_in_both_cases(StringList *variables, const char *name, const char *value)
{
	_cleanup_free_ char *upper = in_upper_case(name);

	strlist_take(variables, xasprintf("%s=%s", name, value));
	strlist_take(variables, xasprintf("%s=%s", upper, value));
}

static bool names_a_proxy(const StringList *variables)
{
	ARRAY_FOREACH(variable, variables)
		if (!text_after(*variable, "no_proxy="))
			return true;
	return false;
}

static const char *callers_value(const Request *request, const char *name)
{
	const StringList *environment =
		request->environment.count > 0 ? &request->environment : &request->supervisor->environment;
	_cleanup_free_ char *upper = in_upper_case(name);
	const char *value = strlist_find_variable(environment, name);

	return value && *value ? value : strlist_find_variable(environment, upper);
}

void proxy_choose_upstream(const Request *request, StringList *chosen)
{
	const StringList *settings = &request->settings->upstream;

	for (const char *const *name = upstream_variables; *name; name++) {
		const char *value = strlist_find_variable(settings, *name);

		if (!value && (text_equal(*name, "no_proxy") || !names_a_proxy(settings)))
			value = callers_value(request, *name);
		if (value && *value)
			strlist_take(chosen, xasprintf("%s=%s", *name, value));
	}
	if (!names_a_proxy(chosen))
		strlist_clear(chosen);
}

static int send_upstream(Proxies *proxies, const char *directory, Error *error)
{
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_SET_UPSTREAM };

	if (!proxies->due)
		return 0;
	ARRAY_FOREACH(variable, &proxies->upstream)
		buffer_put_string(&call.arguments, *variable);
	if (call.arguments.size > UPSTREAM_TEXT_MAX) {
		error_format(error, ERROR_LIMIT, "the proxy variables take more than %s",
			     format_size(UPSTREAM_TEXT_MAX).text);
		return error_hint(error, "shorten no_proxy with domains and ranges");
	}
	if (gateway_call(directory, &call, error) < 0)
		return -1;
	proxies->due = false;
	return 0;
}

int proxy_fall_back(const char *directory, Error *error)
{
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_START_PROXY };

	return gateway_call(directory, &call, error);
}

static bool wants_transparency(Sandbox *sandbox)
{
	HOLD(&sandbox->settings_lock);

	return !sandbox->settings || sandbox->settings->transparent;
}

int proxy_prepare(Session *session, const char *directory, Error *error)
{
	Network *network = session->network;

	/* A gateway that replaces another must serve the commands that were told of the proxy. */
	if ((network->egress == EGRESS_PROXY || !wants_transparency(session->sandbox)) &&
	    proxy_fall_back(directory, error) < 0)
		return -1;
	return send_upstream(&network->proxies, directory, error);
}

/* With no gateway between, programs need the variables themselves. A password still stays outside. */
static void share_upstream(const StringList *upstream, StringList *variables)
{
	for (const char *const *name = upstream_variables; *name; name++) {
		const char *value = strlist_find_variable(upstream, *name);

		if (value && !strchr(value, '@'))
			set_in_both_cases(variables, *name, value);
	}
}

static void offer_proxy(const Request *request, const Session *session, StringList *variables)
{
	_cleanup_free_ char *url = xasprintf("http://%s:%d", GATEWAY_ADDRESS, GATEWAY_PROXY_PORT);

	set_in_both_cases(variables, "http_proxy", url);
	set_in_both_cases(variables, "https_proxy", url);
	set_in_both_cases(variables, "no_proxy", "localhost,.localhost,127.0.0.1,::1");
	strlist_add(variables, "NODE_USE_ENV_PROXY=1");
	caller_warn(&request->caller,
		    "in %s only programs that honour http_proxy and https_proxy reach the network, because %s",
		    session->name,
		    request->settings->transparent ? "it was started without nftables; see 'ephrun doctor'"
						   : "your settings say 'transparent = no'");
}

int proxy_admit(Request *request, Session *session, StringList *variables, Error *error)
{
	_cleanup_(strlist_clear) StringList chosen = { 0 };
	Network *network = session->network;

	proxy_choose_upstream(request, &chosen);
	if (!network) {
		share_upstream(&chosen, variables);
		return 0;
	}
	/* It is kept also for a session that is denied, which may be allowed a host while the command runs. */
	Proxies *proxies = &network->proxies;
	if (TAKE(proxies->inherited, false) || !strlist_equal(&chosen, &proxies->upstream))
		proxies->due = true;
	strlist_clear(&proxies->upstream);
	proxies->upstream = TAKE_STRUCT(chosen);
	if (!network_reaches_out(&session->terms))
		return 0;

	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	if (network->watch >= 0 && send_upstream(proxies, directory, error) < 0)
		return -1;
	if (network->egress == EGRESS_PROXY)
		offer_proxy(request, session, variables);
	return 0;
}

void proxy_conclude(Session *session, _unused_ const CommandRecord *record, Json *outcome)
{
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_TAKE_UPSTREAM_FAULT };
	const Network *network = session->network;
	Error ignored;

	if (!network || network->watch < 0 || network->proxies.upstream.count == 0)
		return;
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	if (gateway_call(directory, &call, &ignored) < 0)
		return;
	Reader answer = gateway_call_reader(&call);
	const char *fault = reader_string(&answer);
	if (*fault)
		json_append(json_get(outcome, "warnings") ?: json_set(outcome, "warnings", json_new(JSON_ARRAY)),
			    json_new_string(fault));
}
