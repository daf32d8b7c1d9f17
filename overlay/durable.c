#include "overlay/durable.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "overlay/crew.h"
#include "src/base/file.h"
#include "src/base/path.h"

/* Syncing one more file takes about as long as writing this much. */
#define SYNC_COST (32 * KIB)
/* The waits of several threads end in one flush of the disk's cache, or one commit of the journal. */
#define FILES_PER_THREAD 8

void durable_start(int *file)
{
	if (*file >= 0)
		(void)sync_file_range(*file, 0, 0, SYNC_FILE_RANGE_WRITE);
	close_fd(file);
}

/* Whether opening failed for a thing that has nothing of its own to sync: a link, a whiteout, or nothing. */
static bool has_nothing_to_sync(int errnum)
{
	return errnum == ELOOP || errnum == ENOENT || errnum == ENOTDIR || errnum == ENXIO || errnum == ENODEV;
}

static int sync_file_system(int root)
{
	_cleanup_close_ int fd = open_beneath(root, "", O_RDONLY | O_DIRECTORY, 0);

	return fd < 0 ? -1 : syncfs(fd);
}

/* Whether so many files are better synced with all that any program has yet to write. *@backlog starts at -1. */
static bool are_too_many(size_t count, int64_t *backlog)
{
	static const char *const fields[] = { "\nDirty:", "\nWriteback:" };
	_cleanup_(buffer_clear) Buffer memory = { 0 };

	if (count <= DURABLE_ONE_BY_ONE_MAX)
		return false;
	if (*backlog < 0) {
		*backlog = 0;
		(void)read_file(AT_FDCWD, "/proc/meminfo", 64 * KIB, &memory);
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			const char *field = strstr(buffer_text(&memory), fields[i]);

			*backlog += field ? strtoll(field + strlen(fields[i]), NULL, 10) * (int64_t)KIB : 0;
		}
	}
	return count * SYNC_COST > (uint64_t)*backlog;
}

typedef struct Syncing {
	int root;
	const StringList *paths;
	atomic_bool unopened; /* some path is left to a sync of the file system */
} Syncing;

static int sync_path(void *context, size_t index, Error *error)
{
	Syncing *syncing = context;
	_cleanup_close_ int fd = open_beneath(syncing->root, syncing->paths->items[index], O_RDONLY, 0);

	if (fd < 0 && !has_nothing_to_sync(errno))
		syncing->unopened = true;
	if (fd >= 0 && fsync(fd) < 0 && errno != EINVAL)
		return error_errno(error, "cannot write %s", syncing->paths->items[index]);
	return 0;
}

static int sync_each(int root, const StringList *paths)
{
	Syncing syncing = { .root = root, .paths = paths };
	Error error;

	if (crew_run(paths->count / FILES_PER_THREAD, paths->count, sync_path, &syncing, &error) == 0)
		return syncing.unopened ? sync_file_system(root) : 0;
	errno = error.errnum;
	return -1;
}

int durable_wait(int root, const StringList *paths)
{
	return are_too_many(paths->count, &(int64_t){ -1 }) ? sync_file_system(root) : sync_each(root, paths);
}

/* Children come before their directory. Stops once there are too many to sync one by one. */
static int list_tree(int root, const char *path, bool with_linked, int64_t *backlog, StringList *paths)
{
	_cleanup_close_ int fd = open_beneath(root, path, O_RDONLY | O_DIRECTORY, 0);
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (fd < 0 || list_directory(fd, &names) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child = path_join(path, *name);
		struct stat status;

		if (are_too_many(paths->count, backlog))
			return 0;
		if (fstatat(fd, *name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			return -1;
		if (S_ISDIR(status.st_mode) && list_tree(root, child, with_linked, backlog, paths) < 0)
			return -1;
		/* In most trees a second link means that the content came from a layer, and is on the disk already. */
		if (S_ISREG(status.st_mode) && (with_linked || status.st_nlink == 1))
			strlist_take(paths, TAKE_POINTER(child));
	}
	strlist_add(paths, path);
	return 0;
}

static int wait_beneath(int root, bool with_linked)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	int64_t backlog = -1;

	if (list_tree(root, "", with_linked, &backlog, &paths) < 0 || are_too_many(paths.count, &backlog))
		return sync_file_system(root);
	return sync_each(root, &paths);
}

int durable_wait_tree(int root)
{
	return wait_beneath(root, false);
}

int durable_wait_copy(int root)
{
	return wait_beneath(root, true);
}
