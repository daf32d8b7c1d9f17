/* `ephrun setup`: registers the MCP servers and the skill with the agents that it finds, or prints a host's entry. */
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report.h"
#include "src/cli/setup/install.h"

#define AGENT_NAMES "claude, codex, gemini, opencode and grok"

static const char *home_directory(Error *error)
{
	const char *home = getenv("HOME");

	if (home && home[0] == '/')
		return home;
	error_format(error, ERROR_FAILED, "cannot find the agents' settings: HOME is not set to an absolute path");
	return NULL;
}

/* JSON is YAML too, so only the levels that merge with the user's own are written as blocks. */
static void write_yaml(Buffer *text, const char *section, const Json *entries)
{
	buffer_printf(text, "%s:\n", section);
	JSON_FOREACH(entry, entries) {
		buffer_printf(text, "  %s:\n", entry->key);
		JSON_FOREACH(member, entry) {
			buffer_printf(text, "    %s: ", member->key);
			json_write(text, member);
			buffer_append_char(text, '\n');
		}
	}
}

static int name_project(Launch *launch, const Host *host, const char *home, Error *error)
{
	_cleanup_json_ Json *place = json_new(JSON_OBJECT);
	struct stat here;
	struct stat there;

	if (cli_add_place(place, error) < 0)
		return -1;
	launch->project = xstrdup(json_get_string(place, "directory"));
	if (text_equal(launch->project, "/") ||
	    (stat(".", &here) == 0 && stat(home, &there) == 0 && same_file(&here, &there))) {
		error_set(error, ERROR_USAGE, "the entry for %s names a project, and %s cannot be one", host->title,
			  launch->project);
		return error_hint(error, "run 'ephrun -C PROJECT setup --print %s'", host->name);
	}
	return 0;
}

static int describe_host(const Cli *cli, const char *name, const char *home, Launch *launch, Json *result, Error *error)
{
	_cleanup_json_ Json *entries = json_new(JSON_OBJECT);
	_cleanup_(strlist_clear) StringList settings = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	const Host *host = host_find(name);

	if (!host)
		host = &other_host;
	if ((host->project == PROJECT_NAMED || cli->invocation.directories.count > 0) &&
	    name_project(launch, host, home, error) < 0)
		return -1;
	for (const Server *server = servers; server->name; server++) {
		if (server->optional && !json_get_boolean(cli->invocation.params, "missions"))
			continue;
		const char *const path[] = { host->section, server->name, NULL };
		const Json *entry = json_set(entries, server->name, host_entry(host, server, launch));

		if (host->format && host->format->set(&text, path, entry, error) < 0)
			return -1;
	}
	if (!host->format)
		write_yaml(&text, host->section, entries);
	if (!host->where)
		host_settings(host, home, &settings);

	Json *printed = json_set(result, "entry", json_new(JSON_OBJECT));
	json_set_string(printed, "client", host->name);
	json_set_string(printed, "where", settings.count > 0 ? settings.items[0] : host->where);
	json_set_string(printed, "project", launch->project);
	json_set_string(printed, "text", buffer_text(&text));
	return 0;
}

static bool is_named(const Host *agent, const Json *names)
{
	JSON_FOREACH(name, names)
		if (host_find(name->string) == agent)
			return true;
	return false;
}

static int install_all(Installer *installer, const Json *names, Error *error)
{
	JSON_FOREACH(name, names) {
		const Host *host = host_find(name->string);

		if (!host || host->where) {
			error_set(error, ERROR_USAGE, "setup does not edit the settings of '%s', only of " AGENT_NAMES,
				  name->string);
			return error_hint(error, "'ephrun setup --print CLIENT' gives the entry for any other host");
		}
	}
	for (const Host *host = hosts; host->name; host++)
		if (!host->where &&
		    (json_count(names) > 0 ? is_named(host, names) : host_is_installed(host, installer->home)))
			install_agent(installer, host);
	if (json_count(installer->files) > 0 || installer->remove)
		return 0;
	error_set(error, ERROR_NOT_FOUND, "found no agent: looked for " AGENT_NAMES " on PATH, and for their settings");
	return error_hint(error, "name one, as in 'ephrun setup codex', or use 'ephrun setup --print CLIENT'");
}

static int perform_setup(Cli *cli)
{
	const Json *params = cli->invocation.params;
	const char *client = json_get_string(params, "print");
	_cleanup_json_ Json *result = json_new(JSON_OBJECT);
	_cleanup_(launch_clear) Launch launch = { 0 };
	Error error;
	Installer installer = {
		.home = home_directory(&error),
		.launch = &launch,
		.remove = json_get_boolean(params, "remove"),
		.adds_optional = json_get_boolean(params, "missions"),
		.files = json_set(result, "files", json_new(JSON_ARRAY)),
		.warnings = json_set(result, "warnings", json_new(JSON_ARRAY)),
	};

	if (!installer.home || launch_locate(&launch, &cli->instance, &error) < 0 ||
	    (client ? describe_host(cli, client, installer.home, &launch, result, &error)
		    : install_all(&installer, json_get(params, "agents"), &error)) < 0)
		return cli_print_error(cli, &error);
	int status = cli_print_result(cli, result);
	return installer.failed ? EXIT_FAILURE : status;
}

static void tell_entry(Report *report, const Json *entry)
{
	const Host *host = host_find(json_get_string(entry, "client"));
	const char *project = json_get_string(entry, "project");

	for (const char *line = json_get_string(entry, "text"); *line;) {
		size_t length = strcspn(line, "\n");

		page_content(&report->out, STYLE_PLAIN, line, length);
		page_end_line(&report->out);
		line += length + (line[length] == '\n');
	}
	page_line(&report->notes, STYLE_PLAIN, "For %s, merge this into %s.", (host ? host : &other_host)->title,
		  json_get_string(entry, "where"));
	if (project)
		page_line(&report->notes, STYLE_PLAIN, "It serves the project %s; -C DIR names another.", project);
	else if (!host)
		page_line(&report->notes, STYLE_PLAIN,
			  "If it starts servers outside the project, add -C DIR to this command.");
}

static void tell_setup(Report *report, const Json *result)
{
	const Json *files = json_get(result, "files");
	const Json *entry = json_get(result, "entry");
	bool changed = false;

	if (entry) {
		tell_entry(report, entry);
		return;
	}
	if (json_count(files) == 0) {
		page_line(&report->notes, STYLE_PLAIN, "Found no agent, so there is nothing to remove.");
		return;
	}
	_cleanup_(table_clear) Table table = TABLE("AGENT", "WHAT", "STATE", "FILE");
	JSON_FOREACH(file, files) {
		const Json *failure = json_get(file, "error");
		const char *state = json_get_string(file, "state");

		table_add(&table, STYLE_PLAIN, "%s", json_get_string(file, "agent"));
		table_add(&table, STYLE_PLAIN, "%s", json_get_string(file, "kind"));
		table_add(&table, failure ? STYLE_RED : STYLE_PLAIN, "%s", state);
		table_add(&table, STYLE_PLAIN, "%s", json_get_string(file, "path"));
		if (failure)
			report_failure(report, failure);
		changed |= !failure && !text_equal(state, "unchanged");
	}
	page_table(&report->out, &table);
	if (changed)
		page_line(&report->notes, STYLE_PLAIN, "An agent that is running sees this when it is started again.");
}

const Reporter setup_reporters[] = {
	{ OPERATION_SETUP, .tell = tell_setup, .perform = perform_setup },
	{ 0 },
};
