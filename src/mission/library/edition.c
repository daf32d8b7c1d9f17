#include "src/mission/library/edition.h"

#include <sys/mman.h>

#include "overlay/git/command.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

void edition_clear(Edition *edition)
{
	ARRAY_FOREACH(file, edition) {
		free(file->path);
		free(file->object);
		buffer_clear(&file->content);
	}
	free(edition->items);
	free(edition->commit);
	free(edition->path);
}

static int run_git(const Edition *edition, const char *const *arguments, int input, Buffer *output, Error *error)
{
	_cleanup_free_ char *directory = path_join(edition->path, ".git");
	const GitHost host = { .git_directory = directory, .shown = edition->path, .work_tree = edition->path };

	return git_command_status(&host, arguments, input, output, error);
}

static int find_head(Edition *edition, Error *error)
{
	_cleanup_free_ char *directory = path_join(edition->path, ".git");
	_cleanup_(buffer_clear) Buffer output = { 0 };

	if (access(directory, F_OK) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot read the library in %s", edition->path);
	int status = run_git(edition, GIT_ARGUMENTS("rev-parse", "--quiet", "--verify", "HEAD^{commit}"), -1, &output,
			     error);
	if (status == 0)
		edition->commit = xstrndup(buffer_text(&output), strcspn(buffer_text(&output), "\n"));
	return status == 0 || status == 1 ? 0 : -1;
}

/* @line is "MODE TYPE OBJECT SIZE\tPATH". */
static void add_file(Edition *edition, const char *line)
{
	const char *tab = strchr(line, '\t');
	const char *type = strchr(line, ' ');
	const char *object = type ? strchr(type + 1, ' ') : NULL;

	if (!tab || !object)
		return;
	size_t length = strcspn(++object, " ");
	*ARRAY_PUSH(edition) = (EditionFile){
		.path = xstrdup(tab + 1),
		.object = xstrndup(object, length),
		.size = strtoull(object + length, NULL, 10),
		.mode = (unsigned)strtoul(line, NULL, 8),
	};
}

static int compare_files(const void *left, const void *right)
{
	return path_compare(((const EditionFile *)left)->path, ((const EditionFile *)right)->path);
}

int edition_open(Edition *edition, const char *path, const char *commit, Error *error)
{
	_cleanup_(buffer_clear) Buffer output = { 0 };

	edition->path = xstrdup(path);
	edition->commit = xstrdup_or_null(commit);
	if (!commit && find_head(edition, error) < 0)
		return -1;
	if (!edition->commit)
		return 0;
	if (run_git(edition,
		    GIT_ARGUMENTS("ls-tree", "-r", "-z", "--long", "--full-tree", edition->commit, "--",
				  library_words[LIBRARY_SKILL].directory, library_words[LIBRARY_INSTRUCTIONS].directory,
				  library_words[LIBRARY_SERVER].directory),
		    -1, &output, error) != 0) {
		error_context(error, "cannot read the commit %.12s of the library", edition->commit);
		return error_hint(error, "put the library back in %s, with that commit", path);
	}
	for (size_t at = 0; at < output.size; at += strlen(output.data + at) + 1) {
		if (edition->count == EDITION_FILES_MAX)
			return error_set(error, ERROR_LIMIT, "the library has more than %d files", EDITION_FILES_MAX);
		add_file(edition, output.data + at);
	}
	array_sort(edition->items, edition->count, sizeof(EditionFile), compare_files);
	return 0;
}

void edition_list(const Edition *edition, LibraryKind kind, StringList *names)
{
	const LibraryWords *words = &library_words[kind];

	ARRAY_FOREACH(file, edition) {
		const char *rest = path_below(file->path, words->directory);

		if (!rest || !text_ends_with(rest, words->suffix))
			continue;
		size_t length = strlen(rest) - strlen(words->suffix);
		if (!memchr(rest, '/', length))
			strlist_take(names, xstrndup(rest, length));
	}
}

EditionFile *edition_find(const Edition *edition, LibraryKind kind, const char *name)
{
	_cleanup_free_ char *path =
		xasprintf("%s/%s%s", library_words[kind].directory, name, library_words[kind].suffix);

	if (edition->count == 0)
		return NULL;
	return bsearch(&(EditionFile){ .path = path }, edition->items, edition->count, sizeof(EditionFile),
		       compare_files);
}

/* A tree that was not made by git's own commands can have any name in it. */
static int check_file(const EditionFile *file, Error *error)
{
	if (S_ISREG(file->mode) && !path_has_part(file->path, "..") && !path_has_part(file->path, ".") &&
	    !path_has_part(file->path, ".git"))
		return 0;
	error_set(error, ERROR_USAGE, "%.300s is not a plain file", file->path);
	return error_hint(error, "commit a copy in place of a link or a submodule");
}

static int want_skill(Edition *edition, const EditionFile *main_file, bool whole, Error *error)
{
	_cleanup_free_ char *directory = path_parent(main_file->path);
	size_t first = (size_t)(main_file - edition->items);
	uint64_t bytes = 0;

	while (first > 0 && path_below(edition->items[first - 1].path, directory))
		first--;
	for (size_t i = first; i < edition->count && path_below(edition->items[i].path, directory); i++) {
		EditionFile *file = &edition->items[i];

		if (check_file(file, error) < 0)
			return -1;
		bytes += MIN(file->size, LIBRARY_SKILL_BYTES_MAX + 1);
		if (bytes > LIBRARY_SKILL_BYTES_MAX || i - first >= LIBRARY_SKILL_FILES_MAX)
			return error_set(error, ERROR_LIMIT, "a skill holds at most %d files and %s",
					 LIBRARY_SKILL_FILES_MAX, format_size(LIBRARY_SKILL_BYTES_MAX).text);
		file->wanted |= whole;
	}
	return 0;
}

int edition_want(Edition *edition, LibraryKind kind, const char *name, bool whole, Error *error)
{
	EditionFile *file = edition_find(edition, kind, name);

	if (library_check_name(name, error) < 0)
		return -1;
	if (!file) {
		error_set(error, ERROR_NOT_FOUND, "the library in %s has no such thing", edition->path);
		return error_hint(error, "%s",
				  edition->commit ? "'ephrun library ls' lists what is committed"
						  : "make the library with 'ephrun library init'");
	}
	if (file->size > LIBRARY_TEXT_MAX)
		return error_set(error, ERROR_LIMIT, "%s is larger than %s", file->path,
				 format_size(LIBRARY_TEXT_MAX).text);
	if ((kind == LIBRARY_SKILL ? want_skill(edition, file, whole, error) : check_file(file, error)) < 0)
		return -1;
	file->wanted = file->defines = true;
	return 0;
}

int edition_read_wanted(Edition *edition, Error *error)
{
	_cleanup_(buffer_clear) Buffer objects = { 0 };
	_cleanup_(buffer_clear) Buffer output = { 0 };
	uint64_t bytes = 0;

	ARRAY_FOREACH(file, edition) {
		if (file->wanted)
			buffer_printf(&objects, "%s\n", file->object);
		bytes += file->wanted ? file->size : 0;
	}
	if (objects.size == 0)
		return 0;
	if (bytes > EDITION_READ_MAX)
		return error_set(error, ERROR_LIMIT, "that takes more than %s of the library",
				 format_size(EDITION_READ_MAX).text);
	_cleanup_close_ int input = memfd_create("objects", MFD_CLOEXEC);
	if (input < 0 || write_all(input, objects.data, objects.size) < 0 || lseek(input, 0, SEEK_SET) < 0)
		return error_errno(error, "cannot read the library");
	if (run_git(edition, GIT_ARGUMENTS("cat-file", "--batch=%(objecttype)"), input, &output, error) != 0)
		return -1;
	Reader reader = { output.data, output.size, false };
	ARRAY_FOREACH(file, edition) {
		if (!file->wanted)
			continue;
		const char *heading = reader_bytes(&reader, strlen("blob\n"));
		const char *content = reader_bytes(&reader, file->size + 1);
		if (!heading || !content || memcmp(heading, "blob\n", strlen("blob\n")) != 0)
			return error_set(error, ERROR_FAILED, "the library in %s has lost the content of %.300s",
					 edition->path, file->path);
		buffer_append(&file->content, content, file->size);
		if (file->defines)
			library_drop_byte_order_mark(&file->content);
	}
	return 0;
}

static int cannot_use(LibraryKind kind, const char *name, Error *error)
{
	return error_context(error, "cannot use the %s '%.100s'", library_words[kind].word, name);
}

int edition_load_chosen(Edition *edition, const char *path, const char *commit, const Json *order, Error *error)
{
	if (edition_open(edition, path, commit, error) < 0)
		return -1;
	for (LibraryKind kind = 0; kind < LIBRARY_KIND_COUNT; kind++)
		JSON_FOREACH(name, json_get(order, library_words[kind].member))
			if (edition_want(edition, kind, name->string, true, error) < 0)
				return cannot_use(kind, name->string, error);
	if (edition_read_wanted(edition, error) < 0)
		return -1;
	for (LibraryKind kind = 0; kind < LIBRARY_KIND_COUNT; kind++) {
		JSON_FOREACH(name, json_get(order, library_words[kind].member)) {
			_cleanup_free_ char *line =
				library_describe(kind, &edition_find(edition, kind, name->string)->content, error);

			if (!line)
				return cannot_use(kind, name->string, error);
		}
	}
	return 0;
}
