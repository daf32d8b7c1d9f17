#include "src/mission/variables.h"

#include "netns/upstream.h"
#include "src/mission/agents/agents.h"
#include "src/mission/secrets/secrets.h"

void variables_clear(Variables *variables)
{
	strlist_clear(&variables->caller);
	strlist_clear(&variables->granted);
}

/* The supervisor reads these itself, for the user's git settings, ssh agent and proxies. */
static bool is_read_outside(const char *variable)
{
	static const char *const starts[] = { "XDG_CONFIG_HOME=", "GIT_CONFIG_", "SSH_AUTH_SOCK=" };
	size_t length = strcspn(variable, "=");

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_after(variable, starts[i]))
			return true;
	for (const char *const *name = upstream_variables; *name; name++)
		if (strlen(*name) == length && strncasecmp(variable, *name, length) == 0)
			return true;
	return false;
}

int variables_seal(const Request *request, const Profile *profile, Buffer *sealed, Error *error)
{
	_cleanup_(variables_clear) Variables variables = { 0 };
	_cleanup_(strlist_clear) StringList named = { 0 };
	_cleanup_(strlist_clear) StringList bare = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_json_ Json *json = json_new(JSON_OBJECT);

	json_get_strings(request->params, "granted_env", &variables.granted);
	json_get_strings(request->params, "env", &variables.granted);
	if (profile)
		agents_name_variables(request, profile, &named);
	strlist_add_all(&named, &request->settings->env);
	strlist_add_all(&named, &variables.granted);
	ARRAY_FOREACH(name, &named)
		if (!strchr(*name, '='))
			strlist_add(&bare, *name);
	runtime_environment(launch_home(request), &request->environment, &bare, &variables.caller);
	ARRAY_FOREACH(variable, &request->environment)
		if (is_read_outside(*variable))
			strlist_add_once(&variables.caller, *variable);
	json_set(json, "caller", json_new_strings(&variables.caller));
	json_set(json, "granted", json_new_strings(&variables.granted));
	json_write(&text, json);
	return secrets_seal(request->supervisor, &text, sealed, error);
}

int variables_read(Supervisor *supervisor, const Buffer *sealed, Variables *variables, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (secrets_unseal(supervisor, sealed, &text, error) < 0)
		return -1;
	_cleanup_json_ Json *json = json_parse(text.data, text.size, error);
	json_get_strings(json, "caller", &variables->caller);
	json_get_strings(json, "granted", &variables->granted);
	return json ? 0 : -1;
}

int variables_unseal(Supervisor *supervisor, const Mission *mission, Variables *variables, Error *error)
{
	if (variables_read(supervisor, &mission->sealed, variables, error) < 0)
		return error_context(error, "cannot read the variables of %s", mission->id);
	return 0;
}
