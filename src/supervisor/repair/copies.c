#include "src/supervisor/repair/copies.h"

#include <ctype.h>

#include "src/base/file.h"
#include "src/base/path.h"

#define NAME_KEPT_MAX 100

void copies_clear(Copies *copies)
{
	free(copies->path);
	close_fd(&copies->fd);
}

int copies_open(Copies *copies, Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	const char *output = json_get_string(request->params, "output");

	if (!output)
		return 0;
	if (json_get_string(request->params, "confined_to"))
		return error_set(error, ERROR_FORBIDDEN, "this caller may not write copies to the host");
	if (!*output || (*output != '/' && !request->directory))
		return error_set(error, ERROR_USAGE, "--output needs the path of a directory");
	copies->path = path_absolute(request->directory ? request->directory : "/", output);
	if (make_directories(AT_FDCWD, copies->path, 0700) < 0 ||
	    (copies->fd = open(copies->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
	    list_directory(copies->fd, &names) < 0)
		return error_errno(error, "cannot use the directory %s", copies->path);
	if (names.count > 0) {
		error_set(error, ERROR_EXISTS, "%s is not empty", copies->path);
		return error_hint(error, "give --output a new directory");
	}
	if (request->sandbox && request->sandbox->has_checkout)
		json_set_string(request->result, "checkout", request->sandbox->path);
	return 0;
}

/* The end of the name stays, since tools tell a file's language by it. */
static char *copy_name(size_t number, const char *key, const char *path)
{
	const char *name = path_name(path);
	char *copy = xasprintf("%zu-%s-%s", number, key, name + strlen(name) - MIN(strlen(name), NAME_KEPT_MAX));

	for (char *next = copy; *next; next++)
		if (!isalnum((unsigned char)*next) && !strchr("._-", *next))
			*next = '_';
	return copy;
}

static int write_copy(int directory, const char *name, const Version *version, Error *error)
{
	_cleanup_(buffer_clear) Buffer target = { 0 };
	_cleanup_(version_clear) Version plain = { 0 };

	if (version->kind == VERSION_LINK && version_read(version, TREE_PATH_MAX, &target, error) < 0)
		return -1;
	plain = version->kind == VERSION_LINK ? version_from_content(VERSION_FILE, 0, &target) : version_copy(version);
	plain.mode = 0600;
	return version_create(&plain, directory, name, NULL, NULL, error);
}

int copies_add(const Copies *copies, size_t number, const char *key, const char *path, const Version *version,
	       Json *item, Error *error)
{
	if (!version_has_content(version))
		return 0;
	Json *described = json_set(item, key, json_new(JSON_OBJECT));
	json_set_string(described, "path", path);
	json_set_string(described, "type", version->kind == VERSION_LINK ? "link" : "file");
	if (copies->fd < 0)
		return 0;
	_cleanup_free_ char *name = copy_name(number, key, path);
	_cleanup_free_ char *file = path_join(copies->path, name);
	json_set_string(described, "file", file);
	return write_copy(copies->fd, name, version, error);
}

int copies_add_changes(const Copies *copies, const ChangeSet *changes, Json *rendered, Error *error)
{
	for (size_t i = 0; i < json_count(rendered); i++) {
		Json *item = json_at(rendered, i);
		const Change *change = changes_find(changes, json_get_string(item, "path"));
		const Change *source = change->renamed_from ? changes_find(changes, change->renamed_from) : change;

		if (copies_add(copies, i + 1, "before", source->path, &source->before, item, error) < 0 ||
		    copies_add(copies, i + 1, "after", change->path, &change->after, item, error) < 0)
			return -1;
	}
	return 0;
}
