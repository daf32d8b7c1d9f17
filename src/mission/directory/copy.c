#include "src/mission/directory/copy.h"

#include "runtime/image/room.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

/* One directory on both sides. */
typedef struct Level {
	int from;
	int to;
	const char *path;
	unsigned depth;
} Level;

static int copy_level(TreeCopy *copy, const Level *level, Error *error);

/* What has gone since it was listed is no failure. */
static int cannot_copy(const char *path, Error *error)
{
	return errno == ENOENT ? 0 : error_errno(error, "cannot copy '%.300s'", path);
}

static int copy_file(TreeCopy *copy, const Level *level, const char *path, Error *error)
{
	struct stat status;
	_cleanup_close_ int from = open_regular_beneath(level->from, path_name(path), &status);

	if (from < 0)
		return cannot_copy(path, error);
	/* Each name of a file becomes a file, so a small tree can make a large copy. */
	if (room_check(level->to, MIN((uint64_t)status.st_size, (uint64_t)status.st_blocks * 512), error) < 0)
		return error_context(error, "cannot copy '%.300s'", path);
	_cleanup_close_ int to = open_beneath(level->to, path_name(path), O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (to < 0 || copy_content(from, to, (uint64_t)status.st_size) < 0 ||
	    fchmod(to, status.st_mode & ACCESSPERMS) < 0 ||
	    futimens(to, (struct timespec[]){ status.st_mtim, status.st_mtim }) < 0)
		return cannot_copy(path, error);
	if (copy->sought && text_ends_with(path, copy->sought))
		strlist_add(&copy->found, path);
	return 0;
}

static int copy_link(const Level *level, const char *path, Error *error)
{
	_cleanup_free_ char *target = read_link(level->from, path_name(path));

	return !target || symlinkat(target, level->to, path_name(path)) < 0 ? cannot_copy(path, error) : 0;
}

static int copy_directory(TreeCopy *copy, const Level *level, const char *path, mode_t mode, Error *error)
{
	const char *name = path_name(path);

	if (level->depth == COPY_DEPTH_MAX)
		return error_set(error, ERROR_LIMIT, "'%.300s' is more than %d directories deep", path, COPY_DEPTH_MAX);
	_cleanup_close_ int from = open_beneath(level->from, name, O_RDONLY | O_DIRECTORY, 0);
	_cleanup_close_ int to = from < 0 || mkdirat(level->to, name, 0700) < 0
					 ? -1
					 : open_beneath(level->to, name, O_RDONLY | O_DIRECTORY, 0);
	/* Its owner must be able to delete the copy. */
	if (to < 0 || fchmod(to, (mode & (ACCESSPERMS | S_ISVTX)) | S_IRWXU) < 0)
		return cannot_copy(path, error);
	return copy_level(copy, &(Level){ from, to, path, level->depth + 1 }, error);
}

static int copy_entry(TreeCopy *copy, const Level *level, const char *path, Error *error)
{
	struct statx status;

	if (statx(level->from, path_name(path), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_TYPE | STATX_MODE,
		  &status) < 0)
		return cannot_copy(path, error);
	if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return 0;
	if (S_ISDIR(status.stx_mode))
		return copy_directory(copy, level, path, status.stx_mode, error);
	if (S_ISLNK(status.stx_mode))
		return copy_link(level, path, error);
	return S_ISREG(status.stx_mode) ? copy_file(copy, level, path, error) : 0;
}

static int copy_level(TreeCopy *copy, const Level *level, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (list_directory(level->from, &names) < 0)
		return cannot_copy(level->path, error);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *path = path_join(level->path, *name);

		if (copy->cancelled(copy->context))
			return error_set(error, ERROR_CANCELLED, "it was cancelled");
		if (copy_entry(copy, level, path, error) < 0)
			return -1;
	}
	return 0;
}

int tree_copy(TreeCopy *copy, int from, int to, Error *error)
{
	_cleanup_close_ int readable = open_beneath(from, "", O_RDONLY | O_DIRECTORY, 0);

	if (readable < 0)
		return error_errno(error, "cannot read it");
	return copy_level(copy, &(Level){ readable, to, "", 0 }, error);
}
