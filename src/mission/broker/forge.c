/* Finds each repository's forge, in the settings or among those that are known, and the token that may go there. */
#include "src/mission/broker/forge.h"

#include "src/base/text.h"
#include "src/mission/broker/forge_kind.h"
#include "src/mission/broker/forge_name.h"
#include "src/mission/broker/url.h"
#include "src/mission/secrets/secrets.h"

#define BRANCH_PREFIX "ephrun/"
#define BRANCH_PREFIX_MAX 100
#define MISSION_MARK "{mission}"
/* What it stands for in a session that is no mission's. */
#define NO_MISSION "session"

typedef struct KnownForge {
	const char *host;
	const char *kind;
	const char *api_url;
	const char *secrets[3];
} KnownForge;

static const KnownForge known_forges[] = {
	{ "github.com", "github", "https://api.github.com", { "GITHUB_TOKEN", "GH_TOKEN" } },
	{ "gitlab.com", "gitlab", NULL, { "GITLAB_TOKEN" } },
	{ "codeberg.org", "forgejo", NULL, { "CODEBERG_TOKEN" } },
};

static bool take_kind(char *value)
{
	return forge_kind_find(value);
}

static bool take_url(char *value)
{
	Url url;

	while (text_ends_with(value, "/"))
		value[strlen(value) - 1] = '\0';
	return url_parse(value, &url) && (!*url.path || is_plain_path(url.path + 1));
}

static bool take_ssh_url(char *value)
{
	return !value[strspn(value, NAME_CHARACTERS "@:/")] &&
	       (text_ends_with(value, "/") || text_ends_with(value, ":"));
}

/* A token that was written here by mistake must not be repeated in any message, so this name never is. */
static bool take_secret(char *value)
{
	return *value && !value[strspn(value, NAME_CHARACTERS)];
}

/* The mark comes last, if at all. All ids are of one length, so that none is the start of another. */
static char *expand_prefix(const char *prefix, const char *mission)
{
	if (!text_ends_with(prefix, MISSION_MARK))
		return xstrdup(prefix);
	return xasprintf("%.*s%s", (int)(strlen(prefix) - strlen(MISSION_MARK)), prefix, mission ?: NO_MISSION);
}

static bool take_prefix(char *value)
{
	_cleanup_free_ char *prefix = expand_prefix(value, "");
	_cleanup_free_ char *branch = xasprintf("%sx", prefix);

	return text_ends_with(prefix, "/") && strlen(value) <= BRANCH_PREFIX_MAX && is_plain_path(branch);
}

static int read_line(const Supervisor *supervisor, const SettingLine *line, Json *host, Error *error)
{
	static const struct {
		const char *name;
		bool (*take)(char *value);
		const char *example;
	} keys[] = {
		{ "kind", take_kind, "github, gitlab, gitea or forgejo" },
		{ "url", take_url, "a URL without a user or a query, such as https://git.example.com" },
		{ "api_url", take_url, "a URL without a user or a query, such as https://git.example.com/api/v3" },
		{ "ssh_url", take_ssh_url, "what comes before OWNER/NAME, such as ssh://git@git.example.com:2222/" },
		{ "secret", take_secret, "the name that you gave to 'ephrun secret set'" },
		{ "branch_prefix", take_prefix,
		  "a name and a slash, such as agents/, and perhaps " MISSION_MARK " after it" },
	};
	_cleanup_free_ char *value = xstrdup(line->value);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!text_equal(keys[i].name, line->key))
			continue;
		if (!keys[i].take(value))
			return missions_bad_setting(supervisor, line, keys[i].example, error);
		json_set_string(host, line->key, value);
		return 0;
	}
	return missions_bad_setting(supervisor, line, "kind, url, api_url, ssh_url, secret or branch_prefix", error);
}

int forge_check_settings(Supervisor *supervisor, const Settings *settings, Error *error)
{
	_cleanup_json_ Json *host = json_new(JSON_OBJECT);

	ARRAY_FOREACH(line, &settings->extension_lines)
		if (text_equal(line->section, "forge") && read_line(supervisor, line, host, error) < 0)
			return -1;
	return 0;
}

static const KnownForge *find_known(const char *name)
{
	static const KnownForge unknown = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(known_forges); i++)
		if (text_equal(known_forges[i].host, name))
			return &known_forges[i];
	return &unknown;
}

static void set_default(Json *host, const char *member, const char *value)
{
	if (value && !json_get(host, member))
		json_set_string(host, member, value);
}

static int read_host(const Supervisor *supervisor, const Settings *settings, Json *host, Error *error)
{
	const KnownForge *known = find_known(host->key);

	ARRAY_FOREACH(line, &settings->extension_lines)
		if (text_equal(line->section, "forge") && strcasecmp(line->name, host->key) == 0 &&
		    read_line(supervisor, line, host, error) < 0)
			return -1;
	set_default(host, "kind", known->kind);
	const ForgeKind *kind = forge_kind_find(json_get_string(host, "kind"));
	if (!kind) {
		error_set(error, ERROR_SETTINGS, "%s is not known as a forge", host->key);
		return error_hint(error, "give its kind and secret under [forge %s] in the settings", host->key);
	}
	_cleanup_free_ char *url = xasprintf("https://%s", host->key);
	set_default(host, "url", url);
	if (strcasecmp(json_get_string(host, "url"), url) == 0)
		set_default(host, "api_url", known->api_url);
	_cleanup_free_ char *api_url = xasprintf("%s%s", json_get_string(host, "url"), kind->api_path);
	set_default(host, "api_url", api_url);
	return 0;
}

static Authority server_of(const Json *host, const char *member)
{
	Url url = { 0 };

	return url_parse(json_get_string(host, member), &url) ? url.authority : (Authority){ 0 };
}

static int set_key(Json *host, const Secret *secret, Error *error)
{
	const Authority api = server_of(host, "api_url");

	if (!*secret->value || !is_printable(secret->value) || strchr(secret->value, ' '))
		return error_set(error, ERROR_USAGE, "%s is no token: it must be one word of ASCII", secret->name);
	json_set_string(host, "key", secret->value);
	if (!hosts_include(&secret->hosts, &api)) {
		_cleanup_free_ char *fault = xasprintf("the secret %s is not bound to %s", secret->name, api.host.text);

		json_set_string(host, "api_fault", fault);
	}
	return 0;
}

static int find_key(Supervisor *supervisor, const StringList *secrets, Json *host, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	const char *const *usual = find_known(host->key)->secrets;
	const char *chosen = json_get_string(host, "secret");
	const Authority server = server_of(host, "url");

	strlist_add_all(&names, secrets);
	if (chosen)
		strlist_add(&names, chosen);
	for (size_t i = 0; !chosen && usual[i]; i++)
		strlist_add(&names, usual[i]);
	ARRAY_FOREACH(name, &names) {
		_cleanup_(secret_clear) Secret secret = { 0 };

		if (secret_load(supervisor, *name, &secret, error) < 0) {
			if (error->code != ERROR_NOT_FOUND && error->code != ERROR_USAGE)
				return -1;
		} else if (hosts_include(&secret.hosts, &server)) {
			return set_key(host, &secret, error);
		}
	}
	error_set(error, ERROR_NOT_FOUND, "the gateway has no token that is bound to %s", server.host.text);
	if (chosen || !*usual)
		return error_hint(error, "bind one with 'ephrun secret set NAME --host %s', and name it in [forge %s]",
				  server.host.text, host->key);
	const Authority api = server_of(host, "api_url");
	bool apart = !text_equal(api.host.text, server.host.text);
	return error_hint(error, "run 'ephrun secret set %s --host %s%s%s'", *usual, server.host.text,
			  apart ? " --host " : "", apart ? api.host.text : "");
}

/* A slip in the settings, or a secret that is removed, closes that forge and ends no mission. */
static void add_host(Supervisor *supervisor, const Settings *settings, const StringList *secrets, Json *host)
{
	Error fault;

	if (read_host(supervisor, settings, host, &fault) < 0 || find_key(supervisor, secrets, host, &fault) < 0) {
		_cleanup_free_ char *text = xasprintf("%s%s%s", fault.message, *fault.hint ? "; " : "", fault.hint);

		json_set_string(host, "fault", text);
	}
	json_free(json_detach(host, "secret"));
}

static void settle_prefix(Json *host, const char *mission)
{
	_cleanup_free_ char *prefix = expand_prefix(json_get_string(host, "branch_prefix") ?: BRANCH_PREFIX, mission);

	json_set_string(host, "branch_prefix", prefix);
}

int forge_add_to_order(Supervisor *supervisor, const Settings *settings, const StringList *repositories,
		       const StringList *secrets, Json *order, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (repositories_spell(repositories, &names, error) < 0)
		return -1;
	if (names.count == 0)
		return 0;
	Json *forge = json_set(order, "forge", json_new(JSON_OBJECT));
	Json *hosts = json_set(forge, "hosts", json_new(JSON_OBJECT));
	json_set(forge, "repositories", json_new_strings(&names));
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *host = xstrndup(*name, strcspn(*name, "/"));

		if (json_get(hosts, host))
			continue;
		Json *added = json_set(hosts, host, json_new(JSON_OBJECT));
		add_host(supervisor, settings, secrets, added);
		settle_prefix(added, json_get_string(order, "mission"));
	}
	return 0;
}

void forge_warn(Request *request, const Json *forge)
{
	JSON_FOREACH(host, json_count(json_get(request->params, "repositories")) > 0 ? json_get(forge, "hosts") : NULL)
		if (json_get(host, "fault"))
			caller_warn(&request->caller, "%s", json_get_string(host, "fault"));
	JSON_FOREACH(name, forge ? NULL : json_get(request->params, "secrets")) {
		_cleanup_(secret_clear) Secret secret = { 0 };
		Error ignored;

		if (secret_load(request->supervisor, name->string, &secret, &ignored) == 0 && secret.hosts.count > 0)
			caller_warn(&request->caller,
				    "%s is bound to %s, so the command does not get it; for git, add --repository",
				    secret.name, secret.hosts.items[0]);
	}
}
