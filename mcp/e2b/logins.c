/* The logins that the user gave this server, for git in any command. E2B's sandboxes have them so too. */
#include "mcp/e2b/tools.h"
#include "src/catalog/git_login.h"

#define COUNT_VARIABLE "GIT_CONFIG_COUNT"

/* In a list of NAME or NAME=VALUE. */
static bool names_variable(const Json *list, const char *name)
{
	JSON_FOREACH(item, list) {
		const char *rest = text_after(item->string, name);

		if (rest && (!*rest || *rest == '='))
			return true;
	}
	return false;
}

static bool is_handed_in(const Errand *errand, const char *name)
{
	return names_variable(json_get(errand->common, "granted_env"), name) ||
	       names_variable(json_get(json_get(errand->common, "granted_terms"), "secrets"), name);
}

/* The server's own were checked when it started. */
static void find_settings(const Errand *errand, StringList *settings)
{
	Error ignored;

	for (const char *const *usual = git_usual_logins; *usual; usual++)
		if (is_handed_in(errand, strchr(*usual, '=') + 1))
			git_login_add(*usual, settings, &ignored);
	JSON_FOREACH(login, json_get(errand_choices(errand), "logins"))
		git_login_add(login->string, settings, &ignored);
}

bool e2b_has_login(const Errand *errand)
{
	_cleanup_(strlist_clear) StringList settings = { 0 };

	find_settings(errand, &settings);
	return settings.count > 0 ||
	       json_count(json_get(json_get(errand->common, "granted_terms"), "repositories")) > 0;
}

/* GIT_CONFIG_PARAMETERS is the forge gateway's. */
void e2b_add_logins(const Errand *errand, Json *params)
{
	_cleanup_(strlist_clear) StringList settings = { 0 };
	Json *variables = json_get(params, "env");

	find_settings(errand, &settings);
	if (settings.count == 0 || json_get(variables, COUNT_VARIABLE) || is_handed_in(errand, COUNT_VARIABLE))
		return;
	if (!variables)
		variables = json_set(params, "env", json_new(JSON_OBJECT));
	for (size_t i = 0; i < settings.count; i++) {
		_cleanup_free_ char *key = xasprintf("GIT_CONFIG_KEY_%zu", i);
		_cleanup_free_ char *value = xasprintf("GIT_CONFIG_VALUE_%zu", i);
		size_t length = strcspn(settings.items[i], "=");

		json_set(variables, key, json_new_bytes(settings.items[i], length));
		json_set_string(variables, value, settings.items[i] + length + 1);
	}
	_cleanup_free_ char *count = xasprintf("%zu", settings.count);
	json_set_string(variables, COUNT_VARIABLE, count);
}
