#include "src/cli/library_files.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define DEPTH_MAX 16

typedef struct Copy {
	char *path; /* within a skill; "" for a thing that is one file */
	Buffer content;
	bool executable;
} Copy;

typedef struct Copies {
	Copy *items;
	size_t count;
	size_t capacity;
	uint64_t bytes;
} Copies;

static void copies_clear(Copies *copies)
{
	ARRAY_FOREACH(copy, copies) {
		free(copy->path);
		buffer_clear(&copy->content);
	}
	free(copies->items);
}

/* A skill may be named by its SKILL.md. */
static char *locate(LibraryKind kind, const char *source)
{
	_cleanup_free_ char *here = getcwd(NULL, 0);
	_cleanup_free_ char *path = path_absolute(here ?: "/", source);

	return kind == LIBRARY_SKILL && text_equal(path_name(path), LIBRARY_SKILL_FILE) ? path_parent(path)
											: TAKE_POINTER(path);
}

char *library_files_suggest_name(LibraryKind kind, const char *source)
{
	_cleanup_free_ char *path = locate(kind, source);
	const char *name = path_name(path);
	const char *dot = kind == LIBRARY_SKILL ? NULL : strrchr(name, '.');

	return dot ? xstrndup(name, (size_t)(dot - name)) : xstrdup(name);
}

static int too_large(Error *error)
{
	return error_set(error, ERROR_LIMIT, "a skill holds at most %d files and %s, %d directories deep",
			 LIBRARY_SKILL_FILES_MAX, format_size(LIBRARY_SKILL_BYTES_MAX).text, DEPTH_MAX);
}

/* A link in a skill from elsewhere could name any file of the user's, which a sync would then push. */
static int read_entry(int skill, const char *path, unsigned depth, Copies *copies, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	struct stat status;

	if (*path ? stat_beneath(skill, path, &status) < 0 : fstat(skill, &status) < 0)
		return error_errno(error, "cannot read %s", path);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
		error_set(error, ERROR_USAGE, "%s is not a plain file", path);
		return error_hint(error, "put a copy in place of a link");
	}
	_cleanup_close_ int fd = open_beneath(skill, path, O_RDONLY, 0);
	if (fd < 0 || (S_ISDIR(status.st_mode) && list_directory(fd, &names) < 0))
		return error_errno(error, "cannot read %s", path);
	if (depth > DEPTH_MAX)
		return too_large(error);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child = path_join(path, *name);

		if (!text_equal(*name, ".git") && read_entry(skill, child, depth + 1, copies, error) < 0)
			return -1;
	}
	if (S_ISDIR(status.st_mode))
		return 0;
	Copy *copy = ARRAY_PUSH(copies);
	*copy = (Copy){ .path = xstrdup(path), .executable = status.st_mode & S_IXUSR };
	if (read_all(fd, LIBRARY_SKILL_BYTES_MAX - copies->bytes, &copy->content) < 0)
		return errno == EFBIG ? too_large(error) : error_errno(error, "cannot read %s", path);
	copies->bytes += copy->content.size;
	return copies->count > LIBRARY_SKILL_FILES_MAX ? too_large(error) : 0;
}

static int read_source(LibraryKind kind, const char *source, Copies *copies, Error *error)
{
	_cleanup_free_ char *path = locate(kind, source);
	_cleanup_free_ char *main_file = path_join(path, kind == LIBRARY_SKILL ? LIBRARY_SKILL_FILE : "");
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (read_file(AT_FDCWD, main_file, LIBRARY_TEXT_MAX, &text) < 0)
		return errno == EFBIG ? error_set(error, ERROR_LIMIT, "%s is larger than %s", main_file,
						  format_size(LIBRARY_TEXT_MAX).text)
				      : error_errno(error, "cannot read %s", main_file);
	library_drop_byte_order_mark(&text);
	_cleanup_free_ char *line = library_describe(kind, &text, error);
	if (!line)
		return -1;
	if (kind != LIBRARY_SKILL) {
		*ARRAY_PUSH(copies) = (Copy){ .path = xstrdup(""), .content = TAKE_STRUCT(text) };
		return 0;
	}
	_cleanup_close_ int skill = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return skill < 0 ? error_errno(error, "cannot read %s", path) : read_entry(skill, "", 0, copies, error);
}

/* A library that was cloned may have a link in place of the directory. */
static int open_kind(int library, LibraryKind kind)
{
	if (mkdirat(library, library_words[kind].directory, 0777) < 0 && errno != EEXIST)
		return -1;
	return open_beneath(library, library_words[kind].directory, O_PATH | O_DIRECTORY, 0);
}

int library_files_put(int library, LibraryKind kind, const char *name, const char *source, Error *error)
{
	_cleanup_(copies_clear) Copies copies = { 0 };
	_cleanup_free_ char *item = library_item_path(kind, name);

	if (read_source(kind, source, &copies, error) < 0)
		return -1;
	_cleanup_close_ int directory = open_kind(library, kind);
	if (directory < 0 || remove_tree(directory, path_name(item)) < 0)
		return error_errno(error, "cannot replace %s in the library", item);
	ARRAY_FOREACH(copy, &copies) {
		_cleanup_free_ char *path = path_join(path_name(item), copy->path);
		_cleanup_free_ char *parent = path_parent(path);

		if ((*parent && make_directories(directory, parent, 0777) < 0) ||
		    write_file(directory, path, buffer_text(&copy->content), copy->content.size,
			       copy->executable ? 0777 : 0666) < 0)
			return error_errno(error, "cannot write %s in the library", path);
	}
	return 0;
}

int library_files_remove(int library, LibraryKind kind, const char *name, Error *error)
{
	_cleanup_free_ char *item = library_item_path(kind, name);
	_cleanup_close_ int directory = open_kind(library, kind);

	if (directory < 0 || remove_tree(directory, path_name(item)) < 0)
		return error_errno(error, "cannot remove %s from the library", item);
	return 0;
}
