/* `secret set`, `ls` and `rm`. No message here repeats a value, or anything that may be one. */
#include <arpa/inet.h>
#include <inttypes.h>

#include "netns/rules.h"
#include "runtime/redaction.h"
#include "src/base/clock.h"
#include "src/mission/schedule.h"
#include "src/mission/secrets/store.h"

static const struct {
	const char *name;
	const char *hosts[2];
} usual_hosts[] = {
	{ "ANTHROPIC_API_KEY", { "api.anthropic.com" } },
	{ "ANTHROPIC_AUTH_TOKEN", { "api.anthropic.com" } },
	{ "CLAUDE_CODE_OAUTH_TOKEN", { "api.anthropic.com" } },
	{ "OPENAI_API_KEY", { "api.openai.com" } },
	{ "CODEX_API_KEY", { "api.openai.com" } },
	{ "GEMINI_API_KEY", { "generativelanguage.googleapis.com" } },
	{ "GOOGLE_API_KEY", { "generativelanguage.googleapis.com" } },
	{ "GOOGLE_GENERATIVE_AI_API_KEY", { "generativelanguage.googleapis.com" } },
	{ "XAI_API_KEY", { "api.x.ai" } },
	{ "GROK_API_KEY", { "api.x.ai" } },
	{ "OPENROUTER_API_KEY", { "openrouter.ai" } },
	{ "DEEPSEEK_API_KEY", { "api.deepseek.com" } },
	{ "GROQ_API_KEY", { "api.groq.com" } },
	{ "MISTRAL_API_KEY", { "api.mistral.ai" } },
	{ "GITHUB_TOKEN", { "github.com", "api.github.com" } },
	{ "GH_TOKEN", { "github.com", "api.github.com" } },
	{ "GITLAB_TOKEN", { "gitlab.com" } },
	{ "CODEBERG_TOKEN", { "codeberg.org" } },
};

static void add_usual_hosts(Secret *secret)
{
	for (size_t i = 0; i < ARRAY_SIZE(usual_hosts); i++)
		for (size_t k = 0; k < ARRAY_SIZE(usual_hosts[i].hosts); k++)
			if (usual_hosts[i].hosts[k] && text_equal(usual_hosts[i].name, secret->name))
				strlist_add(&secret->hosts, usual_hosts[i].hosts[k]);
}

/* A name, an IPv4 address, or an IPv6 address in brackets, in its one spelling; NULL for anything else. */
static char *spell_host(const char *text)
{
	bool bracketed = *text == '[' && text_ends_with(text, "]");
	_cleanup_free_ char *bare = bracketed ? xstrndup(text + 1, strlen(text) - 2) : xstrdup(text);
	int family = bracketed ? AF_INET6 : AF_INET;
	char spelled[INET6_ADDRSTRLEN];
	struct in6_addr address;
	HostName name;

	if (inet_pton(family, bare, &address) == 1 && inet_ntop(family, &address, spelled, sizeof(spelled)))
		return bracketed ? xasprintf("[%s]", spelled) : xstrdup(spelled);
	return host_name_parse(text, &name) ? xstrdup(name.text) : NULL;
}

static int add_host(Secret *secret, const char *text, Error *error)
{
	const char *colon = text_ends_with(text, "]") ? NULL : strrchr(text, ':');
	_cleanup_free_ char *given = colon ? xstrndup(text, (size_t)(colon - text)) : xstrdup(text);
	_cleanup_free_ char *host = spell_host(given);
	int64_t port = 0;

	if (!host || (colon && (!parse_integer(colon + 1, &port) || port < 1 || port > UINT16_MAX))) {
		error_set(error, ERROR_USAGE, "cannot bind %s: --host takes HOST or HOST:PORT", secret->name);
		return error_hint(error, "name one host, such as api.example.com, with no scheme, path or '*'");
	}
	if (colon)
		replace_string(&host, xasprintf("%s:%" PRId64, host, port));
	strlist_add_once(&secret->hosts, host);
	return 0;
}

/* A value that is renewed must not come loose from its hosts because a flag was forgotten. */
static int choose_hosts(const Json *params, const Secret *former, bool replaced, Secret *secret, Error *error)
{
	const Json *given = json_get(params, "hosts");

	if (json_count(given) > SECRET_HOSTS_MAX)
		return error_set(error, ERROR_LIMIT, "a secret is bound to at most %d hosts", SECRET_HOSTS_MAX);
	JSON_FOREACH(host, given)
		if (add_host(secret, host->string, error) < 0)
			return -1;
	if (secret->hosts.count > 0 || json_get_boolean(params, "unbound"))
		return 0;
	if (replaced && !former->name) {
		error_set(error, ERROR_USAGE, "cannot tell which hosts %s was bound to, since its file cannot be read",
			  secret->name);
		return error_hint(error, "say so again, with --host or --unbound");
	}
	if (replaced)
		strlist_add_all(&secret->hosts, &former->hosts);
	else
		add_usual_hosts(secret);
	return 0;
}

static int check_value(const Secret *secret, Error *error)
{
	size_t size = strlen(secret->value);

	if (size == 0) {
		error_set(error, ERROR_USAGE, "no value was given for %s", secret->name);
		return error_hint(error, "give it on standard input: ephrun secret set %s <FILE", secret->name);
	}
	if (size > SECRET_VALUE_MAX)
		return error_set(error, ERROR_LIMIT, "a secret has at most %s", format_size(SECRET_VALUE_MAX).text);
	if (secret->hosts.count == 0 && size < REDACTED_SIZE_MIN) {
		error_set(error, ERROR_USAGE,
			  "a value of fewer than %d bytes cannot be told from other output, to hide it",
			  REDACTED_SIZE_MIN);
		return error_hint(error, "choose a longer one, or pass it with --env, which hides nothing");
	}
	for (const char *byte = secret->value; secret->hosts.count > 0 && *byte; byte++) {
		if ((unsigned char)*byte >= ' ' && *byte != '\x7f')
			continue;
		error_set(error, ERROR_USAGE,
			  "the value of %s has a line break or a control character, which no request can carry",
			  secret->name);
		return error_hint(error, "give the token alone, on one line");
	}
	return 0;
}

static void describe(const Secret *secret, Json *item)
{
	json_set_string(item, "name", secret->name);
	json_set(item, "hosts", json_new_strings(&secret->hosts));
	json_set_integer(item, "set_ms", secret->set_ms);
}

static int op_secret_set(Request *request, Error *error)
{
	Supervisor *supervisor = request->supervisor;
	_cleanup_(secret_clear) Secret former = { 0 };
	_cleanup_(key_clear) Key key = { 0 };
	_cleanup_(secret_clear) Secret secret = {
		.name = xstrdup(json_get_string(request->params, "name")),
		.value = xstrdup(json_get_string(request->params, "value") ?: ""),
		.set_ms = wall_ms(),
	};

	if (store_check_name(secret.name, error) < 0)
		return -1;
	bool replaced =
		store_read(supervisor, NULL, secret.name, &former, error) == 0 || error->code != ERROR_NOT_FOUND;
	if (choose_hosts(request->params, &former, replaced, &secret, error) < 0 || check_value(&secret, error) < 0 ||
	    key_load(supervisor, &key, error) < 0 || store_write(supervisor, &key, &secret, error) < 0)
		return -1;
	schedule_wake_all(supervisor->missions);
	describe(&secret, request->result);
	json_set_boolean(request->result, "replaced", replaced);
	return 0;
}

static int op_secret_ls(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(key_clear) Key key = { 0 };
	Json *items = json_set(request->result, "secrets", json_new(JSON_ARRAY));

	if (store_list(request->supervisor, &names, error) < 0)
		return -1;
	bool has_key = names.count > 0 && key_load(request->supervisor, &key, error) == 0;
	if (names.count > 0 && !has_key)
		caller_warn(&request->caller, "%s; %s", error->message, error->hint);
	ARRAY_FOREACH(name, &names) {
		_cleanup_(secret_clear) Secret secret = { 0 };

		if (store_read(request->supervisor, has_key ? &key : NULL, *name, &secret, error) == 0)
			describe(&secret, json_append(items, json_new(JSON_OBJECT)));
		else if (error->code != ERROR_NOT_FOUND)
			caller_warn(&request->caller, "%s; %s", error->message, error->hint);
	}
	return 0;
}

static int op_secret_rm(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	json_get_strings(request->params, "names", &names);
	strlist_sort_paths(&names);
	ARRAY_FOREACH(name, &names) {
		_cleanup_(secret_clear) Secret secret = { 0 };

		if (store_check_name(*name, error) < 0)
			return -1;
		/* A call that was cut short may have removed it. */
		if (store_read(request->supervisor, NULL, *name, &secret, error) < 0 &&
		    error->code == ERROR_NOT_FOUND && !request->key.unanswered)
			return error_hint(error, "'ephrun secret ls' lists them");
	}
	ARRAY_FOREACH(name, &names)
		if (store_remove(request->supervisor, *name, error) < 0)
			return -1;
	schedule_wake_all(request->supervisor->missions);
	json_set(request->result, "names", json_new_strings(&names));
	return 0;
}

const Route secret_routes[OPERATION_COUNT] = {
	[OPERATION_SECRET_SET] = { op_secret_set },
	[OPERATION_SECRET_LS] = { op_secret_ls },
	[OPERATION_SECRET_RM] = { op_secret_rm },
};
