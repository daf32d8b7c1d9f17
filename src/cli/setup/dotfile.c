#include "src/cli/setup/dotfile.h"

#include <stdio.h>
#include <sys/xattr.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DOTFILE_SIZE_MAX (256 * MIB)
#define LINKS_MAX 40

/* Unlike realpath(), this also follows a link to a file that is yet to be made. */
static char *follow_links(const char *path)
{
	char *current = xstrdup(path);

	for (int i = 0; i < LINKS_MAX; i++) {
		_cleanup_free_ char *target = read_link(AT_FDCWD, current);
		if (!target)
			break;
		_cleanup_free_ char *parent = path_parent(current);
		replace_string(&current, path_join(target[0] == '/' ? "" : parent, target));
	}
	return current;
}

static size_t mark_size(const Dotfile *file)
{
	return text_after(buffer_text(&file->original), BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}

int dotfile_load(Dotfile *file, const char *path, Error *error)
{
	struct stat status;

	*file = (Dotfile){ .path = follow_links(path) };
	file->linked = !text_equal(file->path, path);
	if (stat(file->path, &status) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot read it");
	if (!S_ISREG(status.st_mode))
		return error_set(error, ERROR_SETTINGS, "it is not a regular file");
	if (read_file(AT_FDCWD, file->path, DOTFILE_SIZE_MAX, &file->original) < 0)
		return error_errno(error, "cannot read it");
	if (strlen(buffer_text(&file->original)) != file->original.size)
		return error_set(error, ERROR_SETTINGS, "it is not UTF-8 text");
	file->exists = true;
	buffer_append_text(&file->text, buffer_text(&file->original) + mark_size(file));
	return 0;
}

bool dotfile_changed(const Dotfile *file)
{
	return !text_equal(buffer_text(&file->text), buffer_text(&file->original) + mark_size(file));
}

static int write_content(const Dotfile *file, int fd)
{
	size_t mark = mark_size(file);

	if (write_all(fd, BYTE_ORDER_MARK, mark) < 0 || write_all(fd, file->text.data, file->text.size) < 0 ||
	    ftruncate(fd, (off_t)(mark + file->text.size)) < 0)
		return -1;
	return fsync(fd);
}

static int check_untouched(const Dotfile *file, Error *error)
{
	_cleanup_(buffer_clear) Buffer now = { 0 };

	if (read_file(AT_FDCWD, file->path, DOTFILE_SIZE_MAX, &now) < 0 && errno != ENOENT)
		return error_errno(error, "cannot read it");
	if (!text_equal(buffer_text(&now), buffer_text(&file->original)))
		return error_set(error, ERROR_BUSY, "another program is writing it");
	return 0;
}

/* @status is the old file's, or NULL. A new file is private, since its program may add keys to it. */
static int replace(const Dotfile *file, const struct stat *status, Error *error)
{
	_cleanup_free_ char *temporary = xasprintf("%s.XXXXXX", file->path);
	_cleanup_close_ int fd = mkostemp(temporary, O_CLOEXEC);
	int result = 0;

	if (fd < 0)
		return error_errno(error, "cannot write beside it");
	if (write_content(file, fd) < 0 ||
	    (status && (fchown(fd, status->st_uid, status->st_gid) < 0 || fchmod(fd, status->st_mode & ALLPERMS) < 0)))
		result = error_errno(error, "cannot write it");
	if (result == 0)
		result = check_untouched(file, error);
	if (result == 0 && rename(temporary, file->path) < 0)
		result = error_errno(error, "cannot replace it");
	if (result < 0)
		unlink(temporary);
	return result;
}

static int overwrite(const Dotfile *file, int fd, Error *error)
{
	if (check_untouched(file, error) < 0)
		return -1;
	/* With the room in hand, a full disk cannot leave it half written. */
	errno = posix_fallocate(fd, 0, (off_t)(mark_size(file) + file->text.size));
	if (errno == ENOSPC || errno == EDQUOT || write_content(file, fd) < 0)
		return error_errno(error, "cannot write it");
	return 0;
}

int dotfile_save(const Dotfile *file, Error *error)
{
	struct stat status;

	if (!file->exists) {
		_cleanup_free_ char *parent = path_parent(file->path);
		if (make_directories(AT_FDCWD, parent, 0700) < 0)
			return error_errno(error, "cannot make %s", parent);
		return replace(file, NULL, error);
	}
	_cleanup_close_ int fd = open(file->path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(error, "cannot write it");
	/* A new file would lose the other names or the ACL; and one that is mounted here cannot be replaced. */
	if (status.st_nlink > 1 || fgetxattr(fd, "system.posix_acl_access", NULL, 0) > 0)
		return overwrite(file, fd, error);
	if (replace(file, &status, error) == 0)
		return 0;
	return error->errnum == EBUSY ? overwrite(file, fd, error) : -1;
}

void dotfile_clear(Dotfile *file)
{
	free(file->path);
	buffer_clear(&file->original);
	buffer_clear(&file->text);
}
