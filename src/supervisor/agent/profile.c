#include "src/supervisor/agent/profile.h"

#include <ctype.h>
#include <ini.h>
#include <strings.h>

#include "src/base/text.h"
#include "src/supervisor/agent/place.h"

#define NAME_MAX_BYTES 32
#define ALL SIZE_MAX

extern const unsigned char built_in_profiles[];

typedef struct KeyRule {
	const char *name;
	size_t least; /* words on a line */
	size_t most;
	size_t paths; /* how many of them, from the first, are paths */
	bool single; /* a line replaces the one before */
	const char *example;
	const char *choices; /* for each word, between spaces; NULL allows any */
} KeyRule;

static const KeyRule rules[PROFILE_KEY_COUNT] = {
	[PROFILE_COMMAND] = { "command", 1, ALL, 0, true, .example = "a program and its arguments" },
	[PROFILE_PROGRAM] = { "program", 1, ALL, ALL, false, .example = "paths such as ~/.tool/bin" },
	[PROFILE_DIRECTORY] = { "directory", 1, 1, 1, true,
				.example = "one path such as ~/.tool or ${TOOL_HOME:-~/.tool}" },
	[PROFILE_ENV] = { "env", 1, ALL, 0, false, .example = "names of variables, or one NAME=VALUE" },
	[PROFILE_ALLOW] = { "allow", 1, ALL, 0, false, .example = "hosts, as for --allow" },
	[PROFILE_URL] = { "url", 1, ALL, 0, false, .example = "names of variables" },
	[PROFILE_SETTINGS] = { "settings", 1, ALL, ALL, false, .example = "paths such as ~/.tool/config.json" },
	[PROFILE_SERVERS] = { "servers", 2, 2, 1, false, .example = "a file, and its table of MCP servers" },
	[PROFILE_BY_PROJECT] = { "by_project", 2, ALL, 1, false,
				 .example = "a file, and its tables that are keyed by directory" },
	[PROFILE_LOGIN] = { "login", 2, ALL, 1, false,
			    .example = "a file, and the members that may come back from a session" },
	[PROFILE_TRANSCRIPTS] = { "transcripts", 1, 2, 1, false,
				  .example = "a pattern such as ~/.tool/chats/{dashed}/*.jsonl" },
	[PROFILE_STORE] = { "store", 1, ALL, ALL, false, .example = "directories such as ~/.tool/chats" },
	[PROFILE_START] = { "start", 1, ALL, 0, true, .example = "arguments" },
	[PROFILE_RESUME] = { "resume", 1, ALL, 0, true, .example = "arguments such as --resume {conversation}" },
	[PROFILE_MODEL_FLAG] = { "model_flag", 1, ALL, 0, true, .example = "arguments such as --model {model}" },
	[PROFILE_MODEL] = { "model", 1, 1, 0, true, .example = "the name of one model" },
	[PROFILE_PROMPT] = { "prompt", 1, 1, 0, true, "argument or stdin", " argument stdin " },
	[PROFILE_ESCAPE] = { "escape", 1, ALL, 0, true, .example = "what starts the agent's own commands, such as /" },
	[PROFILE_STREAM] = { "stream", 1, 1, 0, true, "lines, events, claude, codex, gemini, grok or opencode",
			     " lines events claude codex gemini grok opencode " },
	[PROFILE_PROTOCOLS] = { "protocols", 1, ALL, 0, true, "some of chat, responses, anthropic and gemini",
				" chat responses anthropic gemini " },
	[PROFILE_PROVIDER] = { "provider", 2, 3, 0, false, .example = "KEY_VARIABLE URL [URL_VARIABLE]" },
	[PROFILE_MISSION_ENV] = { "mission_env", 1, ALL, 0, false, .example = "names of variables, or one NAME=VALUE" },
	[PROFILE_MISSION_FILE] = { "mission_file", 2, 2, 1, false, .example = "a file, and one line of its text" },
};

static void lines_clear(ProfileLines *lines)
{
	ARRAY_FOREACH(line, lines)
		strlist_clear(line);
	free(lines->items);
	*lines = (ProfileLines){ 0 };
}

void profile_clear(Profile *profile)
{
	replace_string(&profile->name, NULL);
	for (size_t key = 0; key < PROFILE_KEY_COUNT; key++)
		lines_clear(&profile->lines[key]);
}

void profile_list_clear(ProfileList *profiles)
{
	ARRAY_FOREACH(profile, profiles)
		profile_clear(profile);
	free(profiles->items);
	*profiles = (ProfileList){ 0 };
}

const char *profile_section_name(const char *section)
{
	const size_t length = strlen("agent");

	if (strncasecmp(section, "agent", length) != 0 || (section[length] && !isblank((unsigned char)section[length])))
		return NULL;
	return section + length + strspn(section + length, " \t");
}

static Profile *find(const ProfileList *profiles, const char *name)
{
	ARRAY_FOREACH(profile, profiles)
		if (strcasecmp(profile->name, name) == 0)
			return profile;
	return NULL;
}

static Profile *find_or_add(ProfileList *profiles, const char *name)
{
	Profile *profile = find(profiles, name);

	if (profile)
		return profile;
	profile = ARRAY_PUSH(profiles);
	profile->name = xstrdup(name);
	for (char *letter = profile->name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return profile;
}

/* At spaces outside quotes, up to a comment. False if a quote stays open. */
static bool split_words(const char *text, StringList *words)
{
	for (text += strspn(text, " \t"); *text && *text != '#' && *text != ';'; text += strspn(text, " \t")) {
		_cleanup_(buffer_clear) Buffer word = { 0 };
		char quote = 0;

		for (; *text && (quote || !isblank((unsigned char)*text)); text++) {
			if (*text == quote)
				quote = 0;
			else if (!quote && (*text == '"' || *text == '\''))
				quote = *text;
			else
				buffer_append_char(&word, *text);
		}
		if (quote)
			return false;
		strlist_add(words, buffer_text(&word));
	}
	return true;
}

/* A path, and the rest of the line as it stands. */
static void split_file_line(const char *value, StringList *words)
{
	size_t length = strcspn(value, " \t");

	if (length == 0)
		return;
	strlist_take(words, xstrndup(value, length));
	strlist_add(words, value + length + strspn(value + length, " \t"));
}

static bool is_valid_word(ProfileKey key, size_t index, const char *word)
{
	const KeyRule *rule = &rules[key];
	_cleanup_free_ char *spaced = xasprintf(" %s ", word);

	if (index < rule->paths)
		return place_is_valid(word);
	if (rule->choices)
		return !strchr(word, ' ') && strstr(rule->choices, spaced);
	return *word || key == PROFILE_COMMAND || key == PROFILE_START || key == PROFILE_RESUME;
}

static bool read_line(ProfileKey key, const char *value, StringList *words)
{
	const KeyRule *rule = &rules[key];

	/* As in [session], a variable's value runs to the end of the line. */
	if ((key == PROFILE_ENV || key == PROFILE_MISSION_ENV) && value[strcspn(value, "= \t")] == '=') {
		strlist_add(words, value);
		return *value != '=';
	}
	if (key == PROFILE_MISSION_FILE)
		split_file_line(value, words);
	else if (!split_words(value, words))
		return false;
	for (size_t i = 0; i < words->count; i++)
		if (!is_valid_word(key, i, words->items[i]))
			return false;
	return words->count == 0 || (words->count >= rule->least && words->count <= rule->most);
}

static int check_name(const char *name, Error *error)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) || (length > 0 && (name[length] == '-' || name[length] == '_')))
		length++;
	if (length > 0 && length <= NAME_MAX_BYTES && !name[length])
		return 0;
	error_set(error, ERROR_SETTINGS, "'%.100s' is no name for an agent", name);
	return error_hint(error, "write [agent NAME], with at most %d letters, digits, '-' and '_'", NAME_MAX_BYTES);
}

static int unknown_key(const char *name, const char *key, Error *error)
{
	_cleanup_(buffer_clear) Buffer all = { 0 };

	for (size_t i = 0; i < PROFILE_KEY_COUNT; i++)
		buffer_printf(&all, "%s%s", i > 0 ? ", " : "", rules[i].name);
	error_set(error, ERROR_SETTINGS, "unknown key '%.100s' in [agent %s]", key, name);
	return error_hint(error, "the keys are %s", buffer_text(&all));
}

int profile_list_add(ProfileList *profiles, const char *name, const char *key, const char *value, Error *error)
{
	_cleanup_(strlist_clear) StringList words = { 0 };
	ProfileKey index = 0;

	if (check_name(name, error) < 0)
		return -1;
	while (index < PROFILE_KEY_COUNT && strcasecmp(rules[index].name, key) != 0)
		index++;
	if (index == PROFILE_KEY_COUNT)
		return unknown_key(name, key, error);
	if (!read_line(index, value, &words)) {
		error_set(error, ERROR_SETTINGS, "'%.100s' is no value for %s", value, rules[index].name);
		return error_hint(error, "write %s%s", rules[index].example,
				  rules[index].paths ? "; a path lies below your home, and has no '..'" : "");
	}
	ProfileLines *lines = &find_or_add(profiles, name)->lines[index];
	if (words.count == 0 || rules[index].single) {
		lines_clear(lines);
		lines->replaces = true;
	}
	if (words.count > 0)
		*ARRAY_PUSH(lines) = TAKE_STRUCT(words);
	return 0;
}

static int take_built_in(void *profiles, const char *section, const char *key, const char *value)
{
	Error error;

	return profile_list_add(profiles, profile_section_name(section), key, value, &error) == 0;
}

void profile_load_all(const ProfileList *own, ProfileList *profiles)
{
	if (ini_parse_string((const char *)built_in_profiles, take_built_in, profiles) != 0)
		abort();
	ARRAY_FOREACH(profile, profiles)
		profile->built_in = true;
	ARRAY_FOREACH(over, own) {
		Profile *profile = find_or_add(profiles, over->name);

		for (size_t key = 0; key < PROFILE_KEY_COUNT; key++) {
			if (over->lines[key].replaces)
				lines_clear(&profile->lines[key]);
			ARRAY_FOREACH(line, &over->lines[key])
				strlist_add_all(ARRAY_PUSH(&profile->lines[key]), line);
		}
	}
}

int profile_load(const ProfileList *own, const char *name, Profile *profile, Error *error)
{
	_cleanup_(profile_list_clear) ProfileList profiles = { 0 };

	profile_load_all(own, &profiles);
	Profile *found = find(&profiles, name);
	if (!found) {
		error_set(error, ERROR_NOT_FOUND, "there is no profile named %.100s", name);
		return error_hint(error, "'ephrun agent' lists them, and [agent NAME] in your ephrun.conf adds one");
	}
	if (found->lines[PROFILE_COMMAND].count == 0) {
		error_set(error, ERROR_SETTINGS, "the profile %s has no command", found->name);
		return error_hint(error, "add 'command = PROGRAM' to [agent %s] in your ephrun.conf", found->name);
	}
	*profile = TAKE_STRUCT(*found);
	return 0;
}

void profile_words(const Profile *profile, ProfileKey key, StringList *words)
{
	ARRAY_FOREACH(line, &profile->lines[key])
		strlist_add_all(words, line);
}

const char *profile_word(const Profile *profile, ProfileKey key)
{
	return profile->lines[key].count > 0 ? profile->lines[key].items[0].items[0] : NULL;
}
