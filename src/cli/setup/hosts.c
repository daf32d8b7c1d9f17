#include "src/cli/setup/hosts.h"

#include <ctype.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define GOOSE_TIMEOUT_SECONDS 300

/* clang-format off */
const Host hosts[] = {
	{ "claude", "claude-code", "Claude Code", &format_jsonc, "mcpServers", ENTRY_TYPED,
	  .variable = "CLAUDE_CONFIG_DIR", .directory = ".claude", .settings_in_home = true,
	  .settings = { ".claude.json" } },
	{ "codex", NULL, "Codex", &format_toml, "mcp_servers", ENTRY_PLAIN,
	  .variable = "CODEX_HOME", .directory = ".codex", .settings = { "config.toml" } },
	{ "gemini", "gemini-cli", "Gemini CLI", &format_jsonc, "mcpServers", ENTRY_PLAIN,
	  .base_variable = "GEMINI_CLI_HOME", .directory = ".gemini", .settings = { "settings.json" } },
	{ "opencode", NULL, "OpenCode", &format_jsonc, "mcp", ENTRY_OPENCODE,
	  .variable = "OPENCODE_CONFIG_DIR", .base_variable = "XDG_CONFIG_HOME", .base = ".config",
	  .directory = "opencode", .settings = { "opencode.json", "opencode.jsonc" } },
	{ "grok", NULL, "Grok", &format_toml, "mcp_servers", ENTRY_PLAIN,
	  .variable = "GROK_HOME", .directory = ".grok", .settings = { "config.toml" } },

	{ "cursor", NULL, "Cursor", &format_jsonc, "mcpServers", ENTRY_TYPED, PROJECT_WORKSPACE,
	  .where = ".cursor/mcp.json in the project" },
	{ "vscode", "code", "VS Code", &format_jsonc, "servers", ENTRY_TYPED, PROJECT_WORKSPACE,
	  .where = ".vscode/mcp.json in the project" },
	{ "windsurf", NULL, "Windsurf", &format_jsonc, "mcpServers", ENTRY_PLAIN, PROJECT_NAMED,
	  .where = "~/.codeium/windsurf/mcp_config.json" },
	{ "cline", NULL, "Cline", &format_jsonc, "mcpServers", ENTRY_PLAIN, PROJECT_NAMED,
	  .where = "cline_mcp_settings.json (MCP Servers > Configure opens it)" },
	{ "roo", "roo-code", "Roo Code", &format_jsonc, "mcpServers", ENTRY_PLAIN, PROJECT_NAMED,
	  .where = ".roo/mcp.json in the project" },
	{ "claude-desktop", NULL, "Claude Desktop", &format_jsonc, "mcpServers", ENTRY_PLAIN, PROJECT_NAMED,
	  .where = "claude_desktop_config.json (Settings > Developer > Edit Config opens it)" },
	{ "goose", NULL, "Goose", NULL, "extensions", ENTRY_GOOSE, .where = "~/.config/goose/config.yaml" },
	{ 0 },
};

const Host other_host = {
	"other", NULL, "any MCP host", &format_jsonc, "mcpServers", ENTRY_PLAIN, .where = "its list of stdio servers",
};
/* clang-format on */

/* One for each group, so that the user can turn a group off in the agent. */
const Server servers[] = {
	{ "ephrun", "runtime", false },
	{ "ephrun-management", "management", false },
	{ "ephrun-observability", "observability", false },
	{ "ephrun-missions", "missions", true },
	{ 0 },
};

const char *const instance_variables[] = { "EPHRUN_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", NULL };

static bool same_name(const char *typed, const char *name)
{
	for (;; typed++, name++) {
		typed += strspn(typed, " -_");
		name += strspn(name, "-");
		if (tolower((unsigned char)*typed) != *name)
			return false;
		if (!*name)
			return true;
	}
}

const Host *host_find(const char *name)
{
	for (const Host *host = hosts; host->name; host++)
		if (same_name(name, host->name) || (host->alias && same_name(name, host->alias)))
			return host;
	return NULL;
}

static const char *value_of(const char *variable)
{
	const char *value = variable ? getenv(variable) : NULL;

	return value && *value ? value : NULL;
}

char *host_directory(const Host *agent, const char *home)
{
	const char *own = value_of(agent->variable);
	const char *base = value_of(agent->base_variable);
	_cleanup_free_ char *usual = path_join(home, agent->base ? agent->base : "");

	return own ? xstrdup(own) : path_join(base ? base : usual, agent->directory);
}

void host_settings(const Host *agent, const char *home, StringList *paths)
{
	bool in_home = agent->settings_in_home && !value_of(agent->variable);
	_cleanup_free_ char *directory = in_home ? xstrdup(home) : host_directory(agent, home);
	struct stat status;

	for (const char *const *name = agent->settings; *name; name++) {
		_cleanup_free_ char *path = path_join(directory, *name);
		if (lstat(path, &status) == 0)
			strlist_add(paths, path);
	}
	if (paths->count == 0)
		strlist_take(paths, path_join(directory, agent->settings[0]));
}

/* The first such program in an absolute directory of PATH, or NULL. */
static char *find_on_path(const char *name, struct stat *status)
{
	_cleanup_free_ char *directories = xstrdup_or_null(getenv("PATH"));

	for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
		_cleanup_free_ char *path = path_join(directory, name);
		if (path[0] == '/' && stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0)
			return TAKE_POINTER(path);
	}
	return NULL;
}

bool host_is_installed(const Host *agent, const char *home)
{
	_cleanup_(strlist_clear) StringList settings = { 0 };
	struct stat status;
	_cleanup_free_ char *program = find_on_path(agent->name, &status);
	_cleanup_free_ char *directory = host_directory(agent, home);

	host_settings(agent, home, &settings);
	return program || access(directory, F_OK) == 0 || access(settings.items[0], F_OK) == 0;
}

const char *host_environment_key(const Host *host)
{
	return host->shape == ENTRY_OPENCODE ? "environment" : host->shape == ENTRY_GOOSE ? "envs" : "env";
}

Json *host_entry(const Host *host, const Server *server, const Launch *launch)
{
	_cleanup_(strlist_clear) StringList words = { 0 };
	Json *entry = json_new(JSON_OBJECT);

	if (host->shape != ENTRY_PLAIN)
		json_set_string(entry, "type", host->shape == ENTRY_OPENCODE ? "local" : "stdio");
	if (host->shape == ENTRY_OPENCODE)
		strlist_add(&words, launch->program);
	else
		json_set_string(entry, host->shape == ENTRY_GOOSE ? "cmd" : "command", launch->program);
	if (launch->project || host->project == PROJECT_WORKSPACE) {
		strlist_add(&words, "-C");
		strlist_add(&words, launch->project ? launch->project : "${workspaceFolder}");
	}
	strlist_add(&words, "mcp");
	strlist_add(&words, "--set");
	strlist_add(&words, server->group);
	json_set(entry, host->shape == ENTRY_OPENCODE ? "command" : "args", json_new_strings(&words));
	if (json_count(launch->environment) > 0)
		json_set(entry, host_environment_key(host), json_copy(launch->environment));
	if (host->shape == ENTRY_GOOSE) {
		json_set_string(entry, "name", server->name);
		json_set_boolean(entry, "enabled", true);
		json_set_integer(entry, "timeout", GOOSE_TIMEOUT_SECONDS);
	}
	return entry;
}

/* A link on PATH outlives an upgrade that moves its target, so it is preferred. */
static char *own_path(void)
{
	struct stat self;
	struct stat found;
	_cleanup_free_ char *on_path = find_on_path("ephrun", &found);

	if (on_path && stat("/proc/self/exe", &self) == 0 && same_file(&self, &found))
		return TAKE_POINTER(on_path);
	return read_link(AT_FDCWD, "/proc/self/exe");
}

static int check_writable_as_text(const char *path, Error *error)
{
	uint32_t point;

	for (size_t at = 0, length; path[at]; at += length) {
		length = utf8_decode(path + at, strlen(path + at), &point);
		if (length == 0 || point == 0x7f)
			return error_set(error, ERROR_FAILED,
					 "cannot put %s in an agent's settings: it is not UTF-8 text", path);
	}
	return 0;
}

int launch_locate(Launch *launch, const Instance *instance, Error *error)
{
	*launch = (Launch){ .program = own_path(), .environment = json_new(JSON_OBJECT) };
	if (!launch->program)
		return error_errno(error, "cannot tell this program's path from /proc/self/exe");
	if (value_of("EPHRUN_HOME")) {
		json_set_string(launch->environment, "EPHRUN_HOME", instance->state_directory);
	} else {
		for (const char *const *variable = instance_variables; *variable; variable++) {
			const char *value = value_of(*variable);
			if (value && value[0] == '/')
				json_set_string(launch->environment, *variable, value);
		}
	}
	JSON_FOREACH(variable, launch->environment)
		if (check_writable_as_text(variable->string, error) < 0)
			return -1;
	return check_writable_as_text(launch->program, error);
}

void launch_clear(Launch *launch)
{
	free(launch->program);
	free(launch->project);
	json_freep(&launch->environment);
}
