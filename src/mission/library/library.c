/* The library's settings, the choice of what a mission gets from it, and the list of what it holds. */
#include "src/mission/library/library.h"

#include "src/base/path.h"
#include "src/mission/library/edition.h"
#include "src/supervisor/access/tenancy.h"

#define CHOSEN_MAX 256

/* Starts as { 0 }. */
typedef struct LibrarySettings {
	char *path;
	StringList defaults[LIBRARY_KIND_COUNT];
} LibrarySettings;

static void library_settings_clear(LibrarySettings *library)
{
	free(library->path);
	for (LibraryKind kind = 0; kind < LIBRARY_KIND_COUNT; kind++)
		strlist_clear(&library->defaults[kind]);
}

static bool take_path(const Supervisor *supervisor, const char *value, LibrarySettings *library)
{
	const char *home = strlist_find_variable(&supervisor->environment, "HOME");
	const char *in_home = text_after(value, "~/");

	if (in_home ? !home || *home != '/' : *value != '/')
		return false;
	replace_string(&library->path, path_absolute(in_home ? home : "/", in_home ?: value));
	return true;
}

static bool take_names(const char *value, StringList *names)
{
	Error ignored;

	while (*(value += strspn(value, " \t,"))) {
		_cleanup_free_ char *name = xstrndup(value, strcspn(value, " \t,"));

		if (library_check_name(name, &ignored) < 0)
			return false;
		strlist_add_once(names, name);
		value += strlen(name);
	}
	return true;
}

static bool take_line(const Supervisor *supervisor, const SettingLine *line, LibrarySettings *library)
{
	if (*line->name)
		return false;
	for (LibraryKind kind = 0; kind < LIBRARY_KIND_COUNT; kind++)
		if (text_equal(line->key, library_words[kind].key))
			return take_names(line->value, &library->defaults[kind]);
	return text_equal(line->key, "path") && take_path(supervisor, line->value, library);
}

static int read_settings(const Supervisor *supervisor, const Settings *settings, LibrarySettings *library, Error *error)
{
	_cleanup_free_ char *beside = path_parent(supervisor->instance.settings_path);

	library->path = path_join(beside, "library");
	ARRAY_FOREACH(line, &settings->extension_lines)
		if (text_equal(line->section, "library") && !take_line(supervisor, line, library))
			return missions_bad_setting(supervisor, line,
						    "'path = ~/DIRECTORY', 'skill = NAME', 'instructions = NAME' or "
						    "'mcp_server = NAME' under [library]",
						    error);
	return 0;
}

int library_check_settings(Supervisor *supervisor, const Settings *settings, Error *error)
{
	_cleanup_(library_settings_clear) LibrarySettings library = { 0 };

	return read_settings(supervisor, settings, &library, error);
}

int library_choose(Request *request, Json *order, Error *error)
{
	_cleanup_(library_settings_clear) LibrarySettings library = { 0 };
	_cleanup_(edition_clear) Edition edition = { 0 };
	size_t count = 0;

	if (read_settings(request->supervisor, request->settings, &library, error) < 0)
		return -1;
	for (LibraryKind kind = 0; kind < LIBRARY_KIND_COUNT; kind++) {
		StringList *names = &library.defaults[kind];

		if (tenancy_is_foreign(request->sandbox))
			strlist_clear(names);
		JSON_FOREACH(name, json_get(order, library_words[kind].member))
			if (names->count <= CHOSEN_MAX)
				strlist_add_once(names, name->string);
		if (names->count > 0)
			json_set(order, library_words[kind].member, json_new_strings(names));
		count += names->count;
	}
	if (count == 0)
		return 0;
	if (count > CHOSEN_MAX)
		return error_set(error, ERROR_LIMIT, "a mission takes at most %d things from the library", CHOSEN_MAX);
	if (edition_load_chosen(&edition, library.path, NULL, order, error) < 0)
		return -1;
	json_set_string(order, "library_path", edition.path);
	json_set_string(order, "library_commit", edition.commit);
	return 0;
}

static Json *list_kind(Edition *edition, LibraryKind kind, const StringList *defaults)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	Json *items = json_new(JSON_ARRAY);
	Error problem;

	edition_list(edition, kind, &names);
	ARRAY_FOREACH(name, &names) {
		Json *item = json_append(items, json_new(JSON_OBJECT));

		json_set_string(item, "name", *name);
		json_set_string(item, "description", "");
		json_set_boolean(item, "by_default", strlist_contains(defaults, *name));
		if (edition_want(edition, kind, *name, false, &problem) < 0)
			json_set_string(item, "problem", problem.message);
	}
	return items;
}

static void describe_kind(const Edition *edition, LibraryKind kind, Json *items)
{
	Error problem;

	for (size_t i = 0; i < json_count(items); i++) {
		Json *item = json_at(items, i);

		if (json_get(item, "problem"))
			continue;
		const EditionFile *file = edition_find(edition, kind, json_get_string(item, "name"));
		_cleanup_free_ char *line = library_describe(kind, &file->content, &problem);
		json_set_string(item, line ? "description" : "problem", line ?: problem.message);
	}
}

static int op_library_ls(Request *request, Error *error)
{
	_cleanup_settings_ Settings *settings = missions_settings(request->supervisor, error);
	_cleanup_(library_settings_clear) LibrarySettings library = { 0 };
	_cleanup_(edition_clear) Edition edition = { 0 };
	Json *result = request->result;

	if (!settings || read_settings(request->supervisor, settings, &library, error) < 0 ||
	    edition_open(&edition, library.path, NULL, error) < 0)
		return -1;
	json_set_string(result, "path", edition.path);
	json_set_string(result, "commit", edition.commit);
	for (LibraryKind kind = 0; kind < LIBRARY_KIND_COUNT; kind++)
		json_set(result, library_words[kind].member, list_kind(&edition, kind, &library.defaults[kind]));
	if (edition_read_wanted(&edition, error) < 0)
		return -1;
	for (LibraryKind kind = 0; kind < LIBRARY_KIND_COUNT; kind++)
		describe_kind(&edition, kind, json_get(result, library_words[kind].member));
	return 0;
}

const Route library_routes[OPERATION_COUNT] = {
	[OPERATION_LIBRARY_LS] = { op_library_ls },
};
