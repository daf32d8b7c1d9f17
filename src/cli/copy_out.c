/*
 * Copies from a session to the host. All that the session says is hostile: each name is checked, and is made within a
 * directory that we hold open, without following a link. A file or link appears whole, by a rename.
 */
#include <stdio.h>
#include <strings.h>

#include "src/base/base64.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/sparse.h"
#include "src/base/text.h"
#include "src/cli/copy.h"

typedef struct Entry {
	const char *from; /* in the session */
	int directory;
	const char *name;
	unsigned depth;
} Entry;

static int cannot_write(const Entry *entry, Error *error)
{
	error_errno(error, "cannot write the copy of %s", entry->from);
	/* The hint for a full disk speaks of ephrun's store, which this is not. */
	error->hint[0] = '\0';
	return -1;
}

/* In any letter case, since the host's file system may fold it. */
static bool is_in_git(const char *path)
{
	for (const char *part = path; *part; part += strspn(part, "/")) {
		size_t length = strcspn(part, "/");

		if (length == strlen(".git") && strncasecmp(part, ".git", length) == 0)
			return true;
		part += length;
	}
	return false;
}

/* A session's .git would replace the user's refs and index, and bring hooks that the host runs. Gives 0. */
static int skip_git(Copy *copy, const char *path)
{
	strlist_take(&copy->warnings, xasprintf("%s was not copied: cp takes nothing out of a session's .git, and puts "
						"nothing into one on the host",
						path));
	return 0;
}

/* Never setuid or setgid. */
static mode_t mode_of(const Json *status)
{
	const char *octal = json_get_string(status, "mode");

	return (mode_t)strtoul(octal ? octal : "0", NULL, 8) & ACCESSPERMS;
}

/* It stops at the size that the file had at first, so one that keeps growing cannot hold us. Holes stay holes. */
static int fetch_content(Copy *copy, const Entry *entry, const Json *status, int fd, Error *error)
{
	int64_t size = json_get_integer(status, "size");
	int64_t done = 0;

	while (done < size) {
		_cleanup_(buffer_clear) Buffer piece = { 0 };
		Json *params = copy_params(copy, entry->from);

		json_set_string(params, "encoding", "base64");
		json_set_integer(params, "byte_offset", done);
		json_set_integer(params, "max_bytes", (int64_t)(COPY_PIECE / 3 * 4));
		_cleanup_json_ Json *result = copy_call(copy, OPERATION_FILE_READ, params, error);
		if (!result)
			return -1;
		const char *content = json_get_string(result, "content");
		if (!content || !base64_decode(&piece, content, strlen(content)))
			return error_set(error, ERROR_FAILED, "the content of %s came malformed", entry->from);
		if (piece.size == 0)
			break;
		if (!bytes_are_zero(piece.data, piece.size) &&
		    (lseek(fd, done, SEEK_SET) < 0 || write_all(fd, piece.data, piece.size) < 0))
			return cannot_write(entry, error);
		done += (int64_t)piece.size;
		done += MAX(MIN(json_get_integer(result, "hole_bytes"), size - done), 0);
	}
	copy->bytes += done;
	return ftruncate(fd, done) < 0 || fchmod(fd, mode_of(status)) < 0 ? cannot_write(entry, error) : 0;
}

static int fetch_file_or_link(Copy *copy, const Entry *entry, const Json *status, Error *error)
{
	_cleanup_free_ char *staged = xasprintf(".ephrun-cp-%s", random_hex(12).text);
	const char *target = json_get_string(status, "target");
	_cleanup_close_ int fd =
		target ? -1 : openat(entry->directory, staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (target ? symlinkat(target, entry->directory, staged) < 0 : fd < 0)
		return cannot_write(entry, error);
	int result = target ? 0 : fetch_content(copy, entry, status, fd, error);
	if (result == 0 && renameat(entry->directory, staged, entry->directory, entry->name) < 0)
		result = cannot_write(entry, error);
	if (result < 0)
		unlinkat(entry->directory, staged, 0);
	copy->files++;
	return result;
}

static int fetch(Copy *copy, const Entry *entry, Error *error);

/* Names must come in order, so that a listing always ends. */
static bool is_next_name(const char *name, const char *previous)
{
	return name && path_compare(name, previous) > 0 && !strchr(name, '/') && !text_equal(name, ".") &&
	       !text_equal(name, "..");
}

static int fetch_contents(Copy *copy, const Entry *entry, int directory, Error *error)
{
	_cleanup_free_ char *previous = xstrdup("");

	for (bool more = true; more;) {
		Json *params = copy_params(copy, entry->from);

		json_set_string(params, "after", previous);
		_cleanup_json_ Json *page = copy_call(copy, OPERATION_FILE_LIST, params, error);
		if (!page)
			return -1;
		JSON_FOREACH(item, json_get(page, "entries")) {
			const char *name = json_get_string(item, "name");

			if (!is_next_name(name, previous))
				return error_set(error, ERROR_FAILED, "the listing of %s came malformed", entry->from);
			_cleanup_free_ char *from = path_join(entry->from, name);
			if (fetch(copy, &(Entry){ from, directory, name, entry->depth + 1 }, error) < 0)
				return -1;
			replace_string(&previous, xstrdup(name));
		}
		more = json_get_string(page, "next_after") != NULL;
	}
	return 0;
}

/* A directory that is there already keeps its mode. */
static int fetch_directory(Copy *copy, const Entry *entry, const Json *status, Error *error)
{
	if (copy_check_depth(entry->from, entry->depth, error) < 0)
		return -1;
	bool made = mkdirat(entry->directory, entry->name, 0700) == 0;
	if (!made && errno != EEXIST)
		return cannot_write(entry, error);
	_cleanup_close_ int fd = openat(entry->directory, entry->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 && (errno == ENOTDIR || errno == ELOOP)) {
		error_set(error, ERROR_EXISTS, "cannot copy the directory %s: a file or a link is in its place",
			  entry->from);
		return error_hint(error, "move that away; to copy into what a link points to, end DEST with '/'");
	}
	if (fd < 0)
		return cannot_write(entry, error);
	if (fetch_contents(copy, entry, fd, error) < 0)
		return -1;
	return made && fchmod(fd, mode_of(status)) < 0 ? cannot_write(entry, error) : 0;
}

static int fetch(Copy *copy, const Entry *entry, Error *error)
{
	if (is_in_git(entry->from) || is_in_git(entry->name))
		return skip_git(copy, entry->from);
	_cleanup_json_ Json *status = copy_call(copy, OPERATION_FILE_STAT, copy_params(copy, entry->from), error);
	const char *type = json_get_string(status, "type");

	if (!status)
		return -1;
	if (text_equal(type, "directory"))
		return fetch_directory(copy, entry, status, error);
	return text_equal(type, "special") ? copy_skip(copy, entry->from)
					   : fetch_file_or_link(copy, entry, status, error);
}

int copy_out(Copy *copy, const char *source, const char *destination, Error *error)
{
	/* A link at its end may be from an earlier copy, and is followed only if a slash comes after it. */
	_cleanup_close_ int directory = open(destination, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	_cleanup_free_ char *name = directory >= 0 ? copy_name(source) : xstrdup(path_name(destination));
	_cleanup_free_ char *parent = path_parent(destination);
	struct stat status;

	if (directory < 0 && lstat(destination, &status) == 0 && S_ISLNK(status.st_mode)) {
		error_set(error, ERROR_EXISTS, "cannot copy to %s: it is a link", destination);
		return error_hint(error, "move it away; to copy into what it points to, end DEST with '/'");
	}
	const char *place = directory >= 0 ? destination : *parent ? parent : ".";
	if (directory < 0 && *name)
		directory = open(place, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_free_ char *real = directory < 0 ? NULL : path_real(place);
	if (!real)
		return error_errno(error, "cannot copy to %s", destination);
	if (is_in_git(destination) || is_in_git(real))
		return skip_git(copy, source);
	return fetch(copy, &(Entry){ source, directory, *name ? name : ".", 0 }, error);
}
