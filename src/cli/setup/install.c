#include "src/cli/setup/install.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/cli/setup/dotfile.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SKILL_MARK "<!-- Installed by 'ephrun setup'"
#define ATTEMPTS 5

/* One file of one agent. */
typedef struct Task {
	Installer *installer;
	const Host *agent;
	const char *path;
	Dotfile file;
	bool had_ours;
} Task;

typedef int Edit(Task *task, Error *error);

static void warn_foreign(const Task *task, const char *what)
{
	_cleanup_free_ char *text = xasprintf("%s: left '%s' as it is, since setup did not write it", task->path, what);

	json_append(task->installer->warnings, json_new_string(text));
}

/* The string that names the entry's program, or NULL. */
static Json *program_in(Json *command)
{
	Json *program = command && command->type == JSON_ARRAY ? json_at(command, 0) : command;

	return program && program->type == JSON_STRING ? program : NULL;
}

static bool is_ours(const Json *entry, const Launch *launch)
{
	const Json *program = program_in(json_get(entry, "command"));

	return program &&
	       (text_equal(path_name(program->string), "ephrun") || text_equal(program->string, launch->program));
}

/* The program's path and the instance are ours to keep right. The rest, such as added flags, is the user's. */
static int refresh_entry(Task *task, const char *name, Json *entry, Error *error)
{
	const Host *agent = task->agent;
	const Launch *launch = task->installer->launch;
	const char *key = host_environment_key(agent);
	Json *command = json_get(entry, "command");
	Json *program = program_in(command);
	_cleanup_json_ Json *environment = json_new(JSON_OBJECT);
	const Json *old = json_get(entry, key);
	bool stale = false;

	if (!text_equal(program->string, launch->program)) {
		replace_string(&program->string, xstrdup(launch->program));
		program->length = strlen(program->string);
		if (agent->format->set(&task->file.text, KEYS(agent->section, name, "command"), command, error) < 0)
			return -1;
	}
	json_set_all(environment, old && old->type == JSON_OBJECT ? old : NULL);
	for (const char *const *variable = instance_variables; *variable; variable++) {
		stale |= !text_equal(json_get_string(old, *variable), json_get_string(launch->environment, *variable));
		json_free(json_detach(environment, *variable));
	}
	if (!stale)
		return 0;
	json_set_all(environment, launch->environment);
	return agent->format->set(&task->file.text, KEYS(agent->section, name, key),
				  json_count(environment) > 0 ? environment : NULL, error);
}

static int edit_server(Task *task, const Server *server, Json *entry, Error *error)
{
	const Installer *installer = task->installer;
	const Host *agent = task->agent;

	if (entry && !is_ours(entry, installer->launch)) {
		warn_foreign(task, server->name);
		return 0;
	}
	task->had_ours |= entry != NULL;
	if (entry && !installer->remove)
		return refresh_entry(task, server->name, entry, error);
	if (!entry && (installer->remove || (server->optional && !installer->adds_optional)))
		return 0;
	_cleanup_json_ Json *wanted = entry ? NULL : host_entry(agent, server, installer->launch);
	return agent->format->set(&task->file.text, KEYS(agent->section, server->name), wanted, error);
}

static int edit_settings(Task *task, Error *error)
{
	const Host *agent = task->agent;
	_cleanup_json_ Json *root = agent->format->read(&task->file.text, error);

	if (!root)
		return -1;
	const Json *section = json_get(root, agent->section);
	if (section && section->type != JSON_OBJECT)
		return error_set(error, ERROR_SETTINGS, "'%s' does not hold servers by name", agent->section);
	for (const Server *server = servers; server->name; server++)
		if (edit_server(task, server, json_get(section, server->name), error) < 0)
			return -1;
	/* What would break the agent is never saved. */
	_cleanup_json_ Json *edited = agent->format->read(&task->file.text, error);
	return edited ? 0 : error_context(error, "the edit would not be valid");
}

static int edit_skill(Task *task, Error *error _unused_)
{
	Buffer *text = &task->file.text;

	task->had_ours = strstr(buffer_text(text), SKILL_MARK);
	if (text->size > 0 && !task->had_ours)
		warn_foreign(task, "ephrun");
	else
		format_splice(text, 0, text->size, task->installer->remove ? "" : (const char *)skill_text);
	return 0;
}

static bool holds_nothing(const Buffer *text)
{
	return strspn(buffer_text(text), "{} \t\r\n") == text->size;
}

/* Gives what became of the file, or NULL. */
static const char *attempt(Task *task, Edit *edit, Error *error)
{
	Dotfile *file = &task->file;

	if (dotfile_load(file, task->path, error) < 0 || edit(task, error) < 0)
		return NULL;
	if (!dotfile_changed(file))
		return "unchanged";
	if (file->linked || !holds_nothing(&file->text)) {
		if (dotfile_save(file, error) < 0)
			return NULL;
	} else if (unlink(file->path) < 0) {
		error_format_errno(error, errno, "cannot remove it");
		return NULL;
	}
	return task->installer->remove ? "removed" : task->had_ours ? "updated" : "added";
}

static void change_file(Installer *installer, const Host *agent, const char *kind, const char *path, Edit *edit)
{
	Json *item = json_append(installer->files, json_new(JSON_OBJECT));
	const char *state;
	int attempts = 0;
	Error error;

	do {
		Task task = { .installer = installer, .agent = agent, .path = path };

		state = attempt(&task, edit, &error);
		dotfile_clear(&task.file);
	} while (!state && error.code == ERROR_BUSY && ++attempts < ATTEMPTS);

	json_set_string(item, "agent", agent->name);
	json_set_string(item, "kind", kind);
	json_set_string(item, "path", path);
	json_set_string(item, "state", state ? state : "failed");
	if (state)
		return;
	installer->failed = true;
	error_format_context(&error, "left %s alone", path);
	if (edit == edit_settings && !installer->remove)
		error_format_hint(&error, "mend that and run setup again, or add what 'ephrun setup --print %s' gives",
				  agent->name);
	else
		error_format_hint(&error, "mend that and run setup again");
	json_set(item, "error", json_from_error(&error));
}

static bool lists_a_server(const Host *agent, const char *path)
{
	_cleanup_(dotfile_clear) Dotfile file = { 0 };
	Error ignored;

	if (dotfile_load(&file, path, &ignored) < 0)
		return false;
	_cleanup_json_ Json *root = agent->format->read(&file.text, &ignored);
	for (const Server *server = servers; server->name; server++)
		if (json_get(json_get(root, agent->section), server->name))
			return true;
	return false;
}

void install_agent(Installer *installer, const Host *agent)
{
	_cleanup_(strlist_clear) StringList settings = { 0 };
	_cleanup_free_ char *directory = host_directory(agent, installer->home);
	_cleanup_free_ char *skills = path_join(directory, "skills");
	_cleanup_free_ char *own = path_join(skills, "ephrun");
	_cleanup_free_ char *skill = path_join(own, "SKILL.md");
	bool found = false;

	/* An agent that reads several files merges them, so the servers stay in whichever has them. */
	host_settings(agent, installer->home, &settings);
	for (size_t i = 0; i < settings.count; i++) {
		if (settings.count > 1 && lists_a_server(agent, settings.items[i])) {
			change_file(installer, agent, "servers", settings.items[i], edit_settings);
			found = true;
		}
	}
	if (!found)
		change_file(installer, agent, "servers", settings.items[0], edit_settings);
	change_file(installer, agent, "skill", skill, edit_skill);
	if (installer->remove && rmdir(own) == 0)
		rmdir(skills);
}
