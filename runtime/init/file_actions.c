#include "runtime/init/file_actions.h"

#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "runtime/files/edit.h"
#include "runtime/files/window.h"
#include "runtime/init/porter.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define NAME_TABLE_MAX (4 * MIB)

/* A magic link, such as /proc/self/exe, would lead to what is init's and not the session's. */
static int open_path(const char *path, int flags)
{
	struct open_how how = { .flags = (unsigned)(flags | O_CLOEXEC | (flags & O_PATH ? 0 : O_NONBLOCK | O_NOCTTY)),
				.mode = flags & O_CREAT ? 0666 : 0,
				.resolve = RESOLVE_NO_MAGICLINKS };

	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
}

/* It looks before it opens, since opening a FIFO would wake whoever waits at its other end. */
static int open_regular(const FileCall *call, int flags, struct stat *status, Error *error)
{
	_cleanup_close_ int place = open_path(call->path, O_PATH);

	if (place >= 0 && fstat(place, status) == 0 && !S_ISREG(status->st_mode))
		return file_call_wrong_type(call, status->st_mode, error);
	_cleanup_close_ int fd = open_path(call->path, flags);
	if (fd < 0 || fstat(fd, status) < 0)
		return file_call_failure(call, errno, error);
	return S_ISREG(status->st_mode) ? TAKE_FD(fd) : file_call_wrong_type(call, status->st_mode, error);
}

/* With slashes at its end, a path would have no last part. */
static char *without_last_slashes(const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	return xstrndup(path, length);
}

/* Adds those that were missing to @made, from the top down. */
static int make_parents(const char *path, StringList *made)
{
	_cleanup_free_ char *parent = without_last_slashes(path);

	for (char *slash = parent + strspn(parent, "/"); (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		if (mkdir(parent, 0777) == 0)
			strlist_add(made, parent);
		else if (errno != EEXIST)
			return -1;
	}
	return 0;
}

void file_unmake_parents(const StringList *made)
{
	for (size_t i = made->count; i > 0; i--)
		rmdir(made->items[i - 1]);
}

static int read_part(const FileCall *call, FileAnswer *answer, Error *error)
{
	struct stat status = { 0 };
	_cleanup_close_ int fd = open_regular(call, O_RDONLY, &status, error);

	if (fd < 0)
		return -1;
	answer->file = file_entry_from_stat(&status);
	return file_read_window(fd, call, answer, error);
}

static int list(const FileCall *call, FileAnswer *answer, Error *error)
{
	_cleanup_close_ int fd = open_path(call->path, O_RDONLY | O_DIRECTORY);
	_cleanup_(strlist_clear) StringList names = { 0 };
	struct stat status;

	if (fd < 0 || list_directory(fd, &names) < 0)
		return file_call_failure(call, errno, error);
	strlist_sort_paths(&names);
	ARRAY_FOREACH(name, &names) {
		if (path_compare(*name, call->other) <= 0)
			continue;
		if (fstatat(fd, *name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
			if (errno == ENOENT)
				continue;
			return file_call_failure(call, errno, error);
		}
		answer->more = answer->entries.count == call->limit;
		if (answer->more)
			break;
		FileEntry *entry = ARRAY_PUSH(&answer->entries);
		*entry = file_entry_from_stat(&status);
		entry->name = xstrdup(*name);
	}
	return 0;
}

/* The name for @id in the session's @table, /etc/passwd or /etc/group, or else its number. A static init has no NSS. */
static char *name_of(const char *table, unsigned id)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	_cleanup_free_ char *number = xasprintf("%u", id);
	struct stat status;
	Error ignored;
	_cleanup_close_ int fd = open_regular(&(FileCall){ .path = table }, O_RDONLY, &status, &ignored);

	if (fd < 0 || read_all(fd, NAME_TABLE_MAX, &content) < 0)
		return TAKE_POINTER(number);
	_cleanup_free_ char *text = buffer_take(&content);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, ":");

		strsep(&line, ":");
		if (text_equal(strsep(&line, ":"), number) && *name && strlen(name) < LOGIN_NAME_MAX)
			return xstrdup(name);
	}
	return TAKE_POINTER(number);
}

static int describe(const FileCall *call, FileAnswer *answer, Error *error)
{
	_cleanup_close_ int fd = open_path(call->path, O_PATH | O_NOFOLLOW);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return file_call_failure(call, errno, error);
	answer->file = file_entry_from_stat(&status);
	strlist_take(&answer->places, name_of("/etc/passwd", status.st_uid));
	strlist_take(&answer->places, name_of("/etc/group", status.st_gid));
	if (!S_ISLNK(status.st_mode))
		return 0;
	_cleanup_free_ char *target = read_link(fd, "");
	if (!target)
		return file_call_failure(call, errno, error);
	buffer_append_text(&answer->content, target);
	return 0;
}

static int write_at(int fd, off_t offset, const char *data, size_t size)
{
	return lseek(fd, offset, SEEK_SET) < 0 ? -1 : write_all(fd, data, size);
}

/* Gives the bytes that are about to be overwritten blocks of their own, where they are holes or share a reflink's. */
static int reserve(int fd, off_t size)
{
	if (size == 0 || fallocate(fd, FALLOC_FL_KEEP_SIZE | FALLOC_FL_UNSHARE_RANGE, 0, size) == 0 ||
	    (errno == EOPNOTSUPP && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) == 0))
		return 0;
	return errno == ENOSPC || errno == EDQUOT ? -1 : 0;
}

/*
 * Makes @content the file's from @start on. It writes in place, so that hard links, attributes and watches on the file
 * stay. All that takes room on the disk is done before any of the old content is touched.
 */
static int store(int fd, const struct stat *status, off_t start, Bytes content)
{
	size_t overlap = MIN(content.size, (size_t)(status->st_size - start));
	off_t end = start + (off_t)content.size;

	if (reserve(fd, (off_t)overlap) < 0)
		return -1;
	if (write_at(fd, status->st_size, content.data + overlap, content.size - overlap) < 0) {
		int cause = errno;

		if (ftruncate(fd, status->st_size) == 0)
			errno = cause;
		return -1;
	}
	if (write_at(fd, start, content.data, overlap) < 0 || (end < status->st_size && ftruncate(fd, end) < 0))
		return -1;
	/* A write clears these. */
	return status->st_mode & (S_ISUID | S_ISGID) ? fchmod(fd, status->st_mode & ALLPERMS) : 0;
}

static int make_link(const FileCall *call, Error *error)
{
	_cleanup_free_ char *target = xstrndup(call->content.data, call->content.size);

	if (strlen(target) != call->content.size)
		return file_call_failure(call, EINVAL, error);
	return symlink(target, call->path) < 0 ? file_call_failure(call, errno, error) : 0;
}

static int write_within_parent(const FileCall *call, FileAnswer *answer, Error *error)
{
	struct stat status = { 0 };

	if (call->flags & (FILE_AS_NEW | FILE_AS_LINK) && unlink(call->path) < 0 && errno != ENOENT)
		return file_call_failure(call, errno, error);
	answer->file.size = call->content.size;
	if (call->flags & FILE_AS_LINK)
		return make_link(call, error);
	_cleanup_close_ int fd = open_path(call->path, O_WRONLY | O_CREAT | O_EXCL);
	bool created = fd >= 0;
	if (!created && (fd = open_regular(call, O_WRONLY | O_CREAT, &status, error)) < 0)
		return -1;
	off_t start = call->flags & FILE_AS_APPENDIX ? status.st_size : 0;
	answer->file.size += (uint64_t)start;
	if (store(fd, &status, start, call->content) == 0 &&
	    (!(call->flags & FILE_SET_MODE) || fchmod(fd, call->mode) == 0))
		return 0;
	file_call_failure(call, errno, error);
	if (created)
		unlink(call->path);
	return -1;
}

static int write_content(const FileCall *call, FileAnswer *answer, Error *error)
{
	_cleanup_(strlist_clear) StringList made = { 0 };
	int result = make_parents(call->path, &made) < 0 ? file_call_failure(call, errno, error)
							 : write_within_parent(call, answer, error);

	if (result < 0)
		file_unmake_parents(&made);
	return result;
}

static int edit(const FileCall *call, FileAnswer *answer, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	struct stat status = { 0 };
	/* Not yet for writing, which would copy the file up and tell its watchers, even if no edit fits. */
	_cleanup_close_ int source = open_regular(call, O_RDONLY, &status, error);

	if (source < 0)
		return -1;
	if ((uint64_t)status.st_size > FILE_EDITED_MAX) {
		error_format(error, ERROR_LIMIT, "cannot edit %.800s: it is larger than %s", call->path,
			     format_size(FILE_EDITED_MAX).text);
		return error_hint(error, "use a command, such as sed");
	}
	if (read_all(source, FILE_EDITED_MAX, &text) < 0)
		return file_call_failure(call, errno, error);
	const struct stat before = status;
	if (file_apply_edits(&text, &call->edits, &answer->count, error) < 0)
		return error_context(error, "cannot edit %.600s, which stays as it was", call->path);
	_cleanup_close_ int fd = open_regular(call, O_WRONLY, &status, error);
	if (fd < 0)
		return -1;
	if (status.st_size != before.st_size || status.st_mtim.tv_sec != before.st_mtim.tv_sec ||
	    status.st_mtim.tv_nsec != before.st_mtim.tv_nsec) {
		error_format(error, ERROR_BUSY, "cannot edit %.800s: a command changed it meanwhile", call->path);
		return error_hint(error, "read it again, and repeat the edit");
	}
	return store(fd, &status, 0, (Bytes){ buffer_text(&text), text.size }) < 0
		       ? file_call_failure(call, errno, error)
		       : 0;
}

static int make_directory(const FileCall *call, _unused_ FileAnswer *answer, Error *error)
{
	if (make_directories(AT_FDCWD, call->path, 0777) < 0)
		return file_call_failure(call, errno, error);
	_cleanup_close_ int fd = open_path(call->path, O_PATH | O_DIRECTORY);
	if (fd < 0)
		return file_call_failure(call, errno == ENOTDIR ? EEXIST : errno, error);
	return call->flags & FILE_SET_MODE && fchmodat(fd, ".", call->mode, 0) < 0
		       ? file_call_failure(call, errno, error)
		       : 0;
}

static int remove_path(const FileCall *call, _unused_ FileAnswer *answer, Error *error)
{
	_cleanup_free_ char *path = without_last_slashes(call->path);

	if (text_equal(path_name(path), ".") || text_equal(path_name(path), "..")) {
		error_format(error, ERROR_USAGE, "cannot remove %.800s: it ends in '.' or '..'", call->path);
		return error_hint(
			error, "name the directory itself; the project's root stays, so remove its entries one by one");
	}
	/* A mount, such as the project's root, fails here with another cause, before anything in it is touched. */
	if (remove(path) == 0 ||
	    (errno == ENOTEMPTY && call->flags & FILE_RECURSIVE && remove_tree(AT_FDCWD, path) == 0))
		return 0;
	file_call_failure(call, errno, error);
	if (error->errnum == ENOTEMPTY && !(call->flags & FILE_RECURSIVE))
		error_format_hint(error, "set recursive to remove it with all that it holds");
	if (error->errnum == EBUSY)
		error_format_hint(error, "the project's root and other mounts stay: remove their entries one by one");
	return -1;
}

/* Init hears of this rename as of any other, and so a directory of a lower layer can move. */
static int rename_path(const FileCall *call, _unused_ FileAnswer *answer, Error *error)
{
	unsigned flags = call->flags & FILE_OVERWRITE ? 0 : RENAME_NOREPLACE;
	_cleanup_(strlist_clear) StringList made = { 0 };
	struct stat status;

	if (lstat(call->path, &status) == 0 && make_parents(call->other, &made) == 0 &&
	    renameat2(AT_FDCWD, call->path, AT_FDCWD, call->other, flags) == 0)
		return 0;
	file_call_failure(call, errno, error);
	file_unmake_parents(&made);
	if (error->errnum == EEXIST && flags)
		error_format_hint(error, "give the whole new path, or set overwrite to replace what is there");
	return -1;
}

static int porter_failure(const FileCall *call, Error *error)
{
	file_call_failure(call, errno, error);
	if (error->errnum != EAGAIN)
		return -1;
	error_set(error, ERROR_LIMIT, "the session is at its limit of processes, and moving a file takes one more");
	return error_hint(error, "end one with 'ephrun kill', or raise the limit with 'ephrun limit NAME --pids N'");
}

static int download(const FileCall *call, FileAnswer *answer, Error *error)
{
	struct stat status = { 0 };
	_cleanup_close_ int fd = open_regular(call, O_RDONLY, &status, error);

	if (fd < 0)
		return -1;
	answer->file = file_entry_from_stat(&status);
	return porter_send(call->stream, fd) < 0 ? porter_failure(call, error) : 0;
}

/* The path that an upload replaces: as for a write, a link leads on, and a read-only file is refused. */
static char *find_replaced(const FileCall *call, int *mode, Error *error)
{
	_cleanup_close_ int fd = open_path(call->path, O_PATH);
	struct stat status;
	char *real = NULL;

	if (fd < 0 && errno == ENOENT && !text_ends_with(call->path, "/") && lstat(call->path, &status) < 0)
		return xstrdup(call->path);
	bool found = fd >= 0 && fstat(fd, &status) == 0;
	if (found && !S_ISREG(status.st_mode))
		file_call_wrong_type(call, status.st_mode, error);
	else if (!found || access(call->path, W_OK) < 0 || !(real = path_real(call->path)))
		file_call_failure(call, errno, error);
	else
		*mode = (int)(status.st_mode & ACCESSPERMS);
	return real;
}

static int upload(const FileCall *call, _unused_ FileAnswer *answer, Error *error)
{
	_cleanup_(strlist_clear) StringList made = { 0 };
	Landing landing = { .mode = -1, .made = &made };
	_cleanup_free_ char *path = find_replaced(call, &landing.mode, error);

	if (!path)
		return -1;
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_close_ int directory =
		make_parents(path, &made) < 0 ? -1 : open_path(*parent ? parent : ".", O_PATH | O_DIRECTORY);
	landing.directory = directory;
	landing.name = path_name(path);
	if (directory >= 0 && porter_receive(call->stream, &landing) == 0)
		return 0;
	porter_failure(call, error);
	file_unmake_parents(&made);
	return -1;
}

/* With @follow, a link at the end of @path is followed too. */
static int locate(const char *path, bool follow, StringList *places)
{
	_cleanup_free_ char *trimmed = without_last_slashes(path);
	_cleanup_free_ char *start = follow ? xstrdup(trimmed) : path_parent(trimmed);
	_cleanup_free_ char *real = path_real(*start ? start : ".");

	if (!real)
		return -1;
	strlist_take(places, path_join(real, follow ? "" : path_name(trimmed)));
	return 0;
}

/* Looks at the last part of @path that is there. */
static void hint_at_dangling_link(const char *path, Error *error)
{
	_cleanup_free_ char *link = without_last_slashes(path);
	struct stat status;

	while (lstat(link, &status) < 0)
		if (!path_strip_last(link))
			return;
	_cleanup_free_ char *target = read_link(AT_FDCWD, link);
	if (target && stat(link, &status) < 0 && errno == ENOENT)
		error_format_hint(error, "%.300s is a link, and its target, %.300s, is missing in the session", link,
				  target);
}

static void hint_at_read_only_file(const char *path, Error *error)
{
	struct stat status;

	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && !(status.st_mode & S_IWUSR))
		error_format_hint(
			error,
			"the file is read-only (mode %04o); if it is meant to change, run 'chmod u+w' on it first",
			status.st_mode & ALLPERMS);
}

int file_perform(const FileCall *call, FileAnswer *answer, Error *error)
{
	static const struct {
		int (*perform)(const FileCall *call, FileAnswer *answer, Error *error);
		bool follows;
	} actions[FILE_ACTION_COUNT] = {
		[FILE_READ] = { read_part, true },	[FILE_LIST] = { list, true },
		[FILE_STAT] = { describe, false },	[FILE_WRITE] = { write_content, true },
		[FILE_EDIT] = { edit, true },		[FILE_MKDIR] = { make_directory, true },
		[FILE_REMOVE] = { remove_path, false }, [FILE_RENAME] = { rename_path, false },
		[FILE_DOWNLOAD] = { download, true },	[FILE_UPLOAD] = { upload, true },
	};
	bool follows = actions[call->action].follows && !(call->flags & FILE_AS_LINK);

	if (actions[call->action].perform(call, answer, error) < 0) {
		if (error->errnum == ENOENT && follows)
			hint_at_dangling_link(call->path, error);
		if (error->errnum == EACCES &&
		    (call->action == FILE_WRITE || call->action == FILE_EDIT || call->action == FILE_UPLOAD))
			hint_at_read_only_file(call->path, error);
		return -1;
	}
	if (call->flags & FILE_LOCATE &&
	    (locate(call->path, follows, &answer->places) < 0 ||
	     (call->action == FILE_RENAME && locate(call->other, false, &answer->places) < 0)))
		return file_call_failure(call, errno, error);
	return 0;
}
