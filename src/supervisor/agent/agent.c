#include "src/supervisor/agent/agent.h"

#include <strings.h>

#include "netns/rules.h"
#include "src/base/text.h"
#include "src/supervisor/agent/program.h"

int agent_command(const Request *request, const Profile *profile, const Terms *terms, StringList *argv, Error *error)
{
	const StringList *words = &profile->lines[PROFILE_COMMAND].items[0];
	_cleanup_(launch_clear) Launch launch = launch_for(request, terms);
	char *program = program_inside(words->items[0], &launch, request->sandbox->path);

	if (!program) {
		error_set(error, ERROR_NOT_FOUND, "%s is not installed: there is no program %s%s", profile->name,
			  words->items[0], strchr(words->items[0], '/') ? "" : " on your PATH");
		return error_hint(error,
				  "install it, or give its path as 'command' under [agent %s] in your ephrun.conf",
				  profile->name);
	}
	strlist_take(argv, program);
	for (size_t i = 1; i < words->count; i++)
		strlist_add(argv, words->items[i]);
	return 0;
}

char *agent_variable(const Request *request, const char *word)
{
	int length = (int)strcspn(word, "=");
	const char *below_home = text_after(word + length, "=~/");

	return below_home ? xasprintf("%.*s=%s/%s", length, word, launch_home(request), below_home) : xstrdup(word);
}

void agent_variables(const Request *request, const Profile *profile, StringList *granted)
{
	_cleanup_(strlist_clear) StringList words = { 0 };

	profile_words(profile, PROFILE_URL, &words);
	profile_words(profile, PROFILE_ENV, &words);
	ARRAY_FOREACH(word, &words)
		strlist_take(granted, agent_variable(request, *word));
}

/* @list is one of @terms'. */
static void grant(Terms *terms, StringList *list, const char *text)
{
	if (strlist_contains(list, text))
		return;
	strlist_add(list, text);
	strlist_add_once(&terms->agent_grants, text);
}

static int grant_rule(Terms *terms, const char *text, Error *error)
{
	_cleanup_free_ char *rule = rule_normalize(text, error);

	if (!rule)
		return -1;
	grant(terms, &terms->allow, rule);
	return 0;
}

/* [SCHEME://][USER@]HOST[:PORT][/...]. The value is not quoted in an error, since it may hold a password. */
static int add_endpoint(const char *variable, const char *url, Terms *terms, Error *error)
{
	const char *scheme_end = strstr(url, "://");
	const char *start = scheme_end ? scheme_end + 3 : url;
	_cleanup_free_ char *authority = xstrndup(start, strcspn(start, "/?#"));
	char *host = strrchr(authority, '@') ? strrchr(authority, '@') + 1 : authority;
	char *colon = strchr(host + (*host == '[' ? strcspn(host, "]") : 0), ':');
	int64_t port = strncasecmp(url, "https:", strlen("https:")) == 0 ? 443 : 80;

	if (colon)
		*colon = '\0';
	if (!*host || strpbrk(host, "*, \t") || (colon && !parse_integer(colon + 1, &port)) || port < 1 ||
	    port > UINT16_MAX) {
		error_set(error, ERROR_USAGE, "%s does not hold a URL", variable);
		return error_hint(error, "set it to one such as https://example.com:8443/v1, or unset it");
	}
	bool local = strcasecmp(host, "localhost") == 0 || text_equal(host, "127.0.0.1") || text_equal(host, "[::1]") ||
		     text_equal(host, "0.0.0.0");
	_cleanup_free_ char *term = local ? xasprintf("%d", (int)port) : xasprintf("%s:%d", host, (int)port);
	if (!local)
		return grant_rule(terms, term, error);
	grant(terms, &terms->host_ports, term);
	return 0;
}

int agent_add_network(Request *request, const Profile *profile, Terms *terms, Error *error)
{
	_cleanup_(strlist_clear) StringList granted = { 0 };
	_cleanup_(strlist_clear) StringList environment = { 0 };
	_cleanup_(strlist_clear) StringList hosts = { 0 };
	_cleanup_(strlist_clear) StringList variables = { 0 };

	if (terms->network == NETWORK_DENY || terms->network == NETWORK_HOST)
		return 0;
	profile_words(profile, PROFILE_ALLOW, &hosts);
	ARRAY_FOREACH(host, &hosts)
		if (grant_rule(terms, *host, error) < 0)
			return -1;

	strlist_add_all(&granted, &request->settings->env);
	agent_variables(request, profile, &granted);
	json_get_strings(request->params, "env", &granted);
	runtime_environment(launch_home(request), &request->environment, &granted, &environment);
	profile_words(profile, PROFILE_URL, &variables);
	ARRAY_FOREACH(variable, &variables) {
		const char *url = strlist_find_variable(&environment, *variable);

		if (url && *url && add_endpoint(*variable, url, terms, error) < 0)
			return -1;
	}
	if (terms->network == NETWORK_UNSAID && terms->allow.count > 0)
		terms->network = NETWORK_RESTRICTED;
	return 0;
}
