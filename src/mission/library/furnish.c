/*
 * Writes what a mission has from the library, and its briefing, where its agent looks for them. The home is the
 * session's: no link in it is followed, and what stands in the way of a file is removed.
 */
#include "src/base/format/format.h"
#include "src/base/path.h"
#include "src/mission/library/edition.h"
#include "src/mission/library/library.h"
#include "src/supervisor/agent/place.h"

#define AGENT_SETTINGS_MAX (16 * MIB)
#define OWN_DIRECTORY ".ephrun/library"

/* Paths are from the home. */
typedef struct Layout {
	const char *agent;
	const char *skills;
	const char *instructions;
	const char *settings;
	const Format *format;
	const char *servers; /* the key there */
	void (*adapt)(Json *server); /* from the library's form; may be NULL */
} Layout;

/* "NAME": "${NAME}" passes a variable of the session's to the server. Most agents read it so themselves. */
static bool is_passed_on(const Json *variable)
{
	_cleanup_free_ char *reference = xasprintf("${%s}", variable->key);

	return text_equal(variable->string, reference);
}

static void adapt_for_codex(Json *server)
{
	_cleanup_json_ Json *given = json_detach(server, "env");
	Json *fixed = json_set(server, "env", json_new(JSON_OBJECT));
	Json *passed = json_set(server, "env_vars", json_new(JSON_ARRAY));

	JSON_FOREACH(variable, given) {
		if (is_passed_on(variable))
			json_append(passed, json_new_string(variable->key));
		else
			json_set_string(fixed, variable->key, variable->string);
	}
}

static void adapt_for_opencode(Json *server)
{
	_cleanup_json_ Json *program = json_detach(server, "command");
	_cleanup_json_ Json *arguments = json_detach(server, "args");
	_cleanup_json_ Json *given = json_detach(server, "env");

	json_set_string(server, "type", "local");
	Json *command = json_set(server, "command", json_new(JSON_ARRAY));
	json_append(command, json_new_string(program->string));
	JSON_FOREACH(argument, arguments)
		json_append(command, json_new_string(argument->string));
	Json *environment = json_set(server, "environment", json_new(JSON_OBJECT));
	JSON_FOREACH(variable, given) {
		_cleanup_free_ char *reference = xasprintf("{env:%s}", variable->key);

		json_set_string(environment, variable->key, is_passed_on(variable) ? reference : variable->string);
	}
}

/* clang-format off */
static const Layout layouts[] = {
	{ "claude", ".claude/skills", ".claude/CLAUDE.md", ".claude.json", &format_jsonc, "mcpServers", NULL },
	{ "codex", ".agents/skills", ".codex/AGENTS.md", ".codex/config.toml", &format_toml, "mcp_servers", adapt_for_codex },
	{ "gemini", ".gemini/skills", ".gemini/GEMINI.md", ".gemini/settings.json", &format_jsonc, "mcpServers", NULL },
	{ "opencode", ".config/opencode/skills", ".config/opencode/AGENTS.md", ".config/opencode/opencode.json",
	  &format_jsonc, "mcp", adapt_for_opencode },
	{ "grok", ".grok/skills", ".grok/AGENTS.md", ".grok/config.toml", &format_toml, "mcp_servers", NULL },
	/* Any other. */
	{ NULL, OWN_DIRECTORY "/skills", OWN_DIRECTORY "/instructions.md", OWN_DIRECTORY "/mcp.json", &format_jsonc,
	  "mcpServers", NULL },
};
/* clang-format on */

typedef struct Furnishing {
	const Layout *layout;
	const Edition *edition;
	const Json *order;
	int home;
} Furnishing;

static const Layout *find_layout(const Profile *profile)
{
	const Layout *layout = layouts;

	while (layout->agent && !text_equal(layout->agent, profile->name))
		layout++;
	return layout;
}

static void remove_beneath(int home, const char *path)
{
	_cleanup_close_ int parent = open_parent_beneath(home, path);

	if (parent >= 0)
		remove_tree(parent, path_name(path));
}

static void make_way(int home, const char *path)
{
	_cleanup_free_ char *above = xstrdup(path);
	struct stat status;

	if (stat_beneath(home, path, &status) == 0 && S_ISDIR(status.st_mode))
		remove_beneath(home, path);
	while (path_strip_last(above) && *above)
		if (stat_beneath(home, above, &status) == 0 && !S_ISDIR(status.st_mode))
			remove_beneath(home, above);
}

static int put(int home, const char *path, const Buffer *content, mode_t mode, Error *error)
{
	make_way(home, path);
	if (place_write(home, path, &(Writing){ .content = content, .mode = mode }) < 0)
		return error_errno(error, "cannot write ~/%.300s for the agent", path);
	return 0;
}

static int write_skills(const Furnishing *furnishing, Error *error)
{
	JSON_FOREACH(name, json_get(furnishing->order, library_words[LIBRARY_SKILL].member)) {
		_cleanup_free_ char *path = path_join(furnishing->layout->skills, name->string);

		remove_beneath(furnishing->home, path);
	}
	ARRAY_FOREACH(file, furnishing->edition) {
		const char *rest = path_below(file->path, library_words[LIBRARY_SKILL].directory);

		if (!file->wanted || !rest)
			continue;
		_cleanup_free_ char *path = path_join(furnishing->layout->skills, rest);
		if (put(furnishing->home, path, &file->content, file->mode & S_IXUSR ? 0700 : 0600, error) < 0)
			return -1;
	}
	return 0;
}

static int write_instructions(const Furnishing *furnishing, const char *briefing, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	buffer_append_text(&text, briefing);
	JSON_FOREACH(name, json_get(furnishing->order, library_words[LIBRARY_INSTRUCTIONS].member)) {
		const char *more =
			buffer_text(&edition_find(furnishing->edition, LIBRARY_INSTRUCTIONS, name->string)->content);

		buffer_printf(&text, "\n%s%s", more, text_ends_with(more, "\n") ? "" : "\n");
	}
	return put(furnishing->home, furnishing->layout->instructions, &text, 0600, error);
}

/* All else in the file stays. One that the agent could not read either is begun again. */
static int read_settings(const Furnishing *furnishing, Buffer *text, Error *error)
{
	const Layout *layout = furnishing->layout;
	struct stat status;

	if (place_read(furnishing->home, layout->settings, AGENT_SETTINGS_MAX, text, &status) < 0)
		buffer_clear(text);
	_cleanup_json_ Json *settings = layout->format->read(text, error);
	const Json *servers = json_get(settings, layout->servers);
	if (!settings)
		buffer_clear(text);
	if (servers && servers->type != JSON_OBJECT)
		return layout->format->set(text, (const char *const[]){ layout->servers, NULL }, NULL, error);
	return 0;
}

static int write_servers(const Furnishing *furnishing, Error *error)
{
	const Json *names = json_get(furnishing->order, library_words[LIBRARY_SERVER].member);
	const Layout *layout = furnishing->layout;
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (json_count(names) == 0)
		return 0;
	if (read_settings(furnishing, &text, error) < 0)
		return error_context(error, "cannot edit ~/%s", layout->settings);
	JSON_FOREACH(name, names) {
		const char *const path[] = { layout->servers, name->string, NULL };
		_cleanup_json_ Json *server = library_parse_server(
			&edition_find(furnishing->edition, LIBRARY_SERVER, name->string)->content, error);

		if (server && layout->adapt)
			layout->adapt(server);
		if (!server || layout->format->set(&text, path, server, error) < 0)
			return error_context(error, "cannot add %s to ~/%s", name->string, layout->settings);
	}
	return put(furnishing->home, layout->settings, &text, 0600, error);
}

int library_furnish(Request *request, const Turn *turn, _unused_ StringList *argv, StringList *granted, Error *error)
{
	const Json *order = turn->mission->order;
	const char *commit = json_get_string(order, "library_commit");
	_cleanup_(edition_clear) Edition edition = { 0 };
	_cleanup_close_ int home = open(turn->home, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	const Furnishing furnishing = { find_layout(turn->profile), &edition, order, home };

	if (home < 0)
		return error_errno(error, "cannot open the mission's home, %s", turn->home);
	if (commit && edition_load_chosen(&edition, json_get_string(order, "library_path"), commit, order, error) < 0)
		return -1;
	if (!furnishing.layout->agent)
		strlist_take(granted, xasprintf("EPHRUN_LIBRARY=%s/" OWN_DIRECTORY, launch_home(request)));
	if (write_skills(&furnishing, error) < 0 || write_instructions(&furnishing, turn->briefing, error) < 0)
		return -1;
	return write_servers(&furnishing, error);
}
