/* What a mission must know of its agent before any turn: whether it can run, and what it needs of the caller. */
#include "src/mission/agents/agents.h"

#include "src/mission/secrets/secrets.h"
#include "src/supervisor/agent/agent.h"

#define MODEL_MAX 200
/* A model's name goes into arguments and into quoted strings of JSON and TOML as it is. */
#define MODEL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:/@+[]"

/* The words of a `provider` line. */
enum {
	PROVIDER_KEY_VARIABLE,
	PROVIDER_URL,
	PROVIDER_URL_VARIABLE,
};

static bool needs_model(const Profile *profile)
{
	static const ProfileKey keys[] = { PROFILE_START, PROFILE_RESUME, PROFILE_MISSION_ENV, PROFILE_MISSION_FILE };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		ARRAY_FOREACH(line, &profile->lines[keys[i]])
			ARRAY_FOREACH(word, line)
				if (strstr(*word, "{model}"))
					return true;
	return false;
}

int agents_check(const Profile *profile, const char *model, Error *error)
{
	model = model ?: profile_word(profile, PROFILE_MODEL);
	if (profile->built_in && !profile_word(profile, PROFILE_START)) {
		error_set(error, ERROR_SETTINGS, "the profile %s does not say how to run it unattended", profile->name);
		return error_hint(error, "add 'start = ARGUMENTS' to [agent %s] in your ephrun.conf", profile->name);
	}
	if (!model && needs_model(profile)) {
		error_set(error, ERROR_USAGE, "%s needs the name of a model", profile->name);
		return error_hint(error, "pass --model NAME, or add 'model = NAME' to [agent %s] in your ephrun.conf",
				  profile->name);
	}
	if (model &&
	    (!*model || *model == '-' || strlen(model) > MODEL_MAX || model[strspn(model, MODEL_CHARACTERS)])) {
		error_set(error, ERROR_USAGE, "'%.100s' is no name for a model", model);
		return error_hint(error, "write at most %d letters, digits and '-_.:/@+[]', with no dash first",
				  MODEL_MAX);
	}
	return 0;
}

void agents_name_variables(const Request *request, const Profile *profile, StringList *names)
{
	if (!agents_use_gateway(profile))
		agent_variables(request, profile, names);
	profile_words(profile, PROFILE_MISSION_ENV, names);
	ARRAY_FOREACH(line, &profile->lines[PROFILE_PROVIDER]) {
		strlist_add(names, line->items[PROVIDER_KEY_VARIABLE]);
		if (line->count > PROVIDER_URL_VARIABLE)
			strlist_add(names, line->items[PROVIDER_URL_VARIABLE]);
	}
}

int agents_add_terms(Request *request, const Profile *profile, Terms *terms, Error *error)
{
	return agents_use_gateway(profile) ? 0 : agent_add_network(request, profile, terms, error);
}

/* Never one of --env: a tool can set those, and could send the key to a host of its choice. */
static const char *callers_value(const Request *request, const char *name)
{
	const char *value = name ? strlist_find_variable(&request->environment, name) : NULL;

	return value && *value ? value : NULL;
}

/* The first whose key the caller has; else the first whose key is stored; else the first. */
static const StringList *choose_provider(const Request *request, const ProfileLines *lines)
{
	ARRAY_FOREACH(line, lines)
		if (callers_value(request, line->items[PROVIDER_KEY_VARIABLE]))
			return line;
	ARRAY_FOREACH(line, lines) {
		_cleanup_(secret_clear) Secret secret = { 0 };
		Error ignored;

		if (secret_load(request->supervisor, line->items[PROVIDER_KEY_VARIABLE], &secret, &ignored) == 0)
			return line;
	}
	return lines->count > 0 ? &lines->items[0] : NULL;
}

void agents_find_provider(const Request *request, const Profile *profile, OwnProvider *provider)
{
	if (!agents_use_gateway(profile))
		return;
	provider->protocols = strlist_join(&profile->lines[PROFILE_PROTOCOLS].items[0], " ");
	const StringList *line = choose_provider(request, &profile->lines[PROFILE_PROVIDER]);
	if (!line)
		return;
	provider->url =
		xstrdup(callers_value(request, line->items[PROVIDER_URL_VARIABLE]) ?: line->items[PROVIDER_URL]);
	provider->key_name = xstrdup(line->items[PROVIDER_KEY_VARIABLE]);
	provider->key = xstrdup_or_null(callers_value(request, provider->key_name));
}
