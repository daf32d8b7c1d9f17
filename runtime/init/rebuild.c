/*
 * First all is copied up where it stands, which is slow but shows no change. Then the entries move to a new sibling,
 * and that takes the old one's name. Whatever the point of a crash, moving the rest over finishes the job.
 *
 * The journal holds the directory's path, the sibling's name, and then the path, mode and times of each directory.
 */
#include "runtime/init/rebuild.h"

#include <linux/limits.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "runtime/init/stage.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

#define DEPTH_MAX 512
/* Other processes may go on making files in the old directory. */
#define MOVE_ROUNDS_MAX 16
#define OPEN_DIRECTORY (O_RDONLY | O_DIRECTORY)

static int fail_with(int errnum)
{
	errno = errnum;
	return -1;
}

/* Copies up the tree at @name, and notes its directories, as @path, in @journal. */
static int copy_up(int parent, const char *name, const char *path, unsigned depth, Buffer *journal)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -1;
	struct timespec times[2] = { status.st_atim, { .tv_nsec = UTIME_OMIT } };
	if (depth > DEPTH_MAX || mount_id(parent, name) != mount_id(parent, ""))
		return fail_with(EXDEV);
	if (utimensat(parent, name, times, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -1;
	FAULT_POINT_OF("rename.copied_up", getpid());
	if (!S_ISDIR(status.st_mode))
		return 0;
	times[1] = status.st_mtim;
	buffer_put_string(journal, path);
	buffer_put_u32(journal, status.st_mode & 07777);
	buffer_append(journal, times, sizeof(times));
	_cleanup_close_ int fd = open_beneath(parent, name, OPEN_DIRECTORY, 0);
	if (fd < 0 || list_directory(fd, &names) < 0)
		return -1;
	ARRAY_FOREACH(child, &names) {
		_cleanup_free_ char *child_path = path_join(path, *child);
		if (copy_up(fd, *child, child_path, depth + 1, journal) < 0)
			return -1;
	}
	return 0;
}

static void copy_attributes(int from, int to)
{
	_cleanup_free_ char *names = xmalloc(XATTR_LIST_MAX);
	_cleanup_free_ char *value = xmalloc(XATTR_SIZE_MAX);
	ssize_t size = flistxattr(from, names, XATTR_LIST_MAX);

	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
		ssize_t length = fgetxattr(from, names + at, value, XATTR_SIZE_MAX);
		if (length >= 0)
			fsetxattr(to, names + at, value, (size_t)length, 0);
	}
}

/* Moves all that @from holds into @to, which is made if missing, and removes @from. */
static int move_tree(int from_parent, const char *from, int to_parent, const char *to, unsigned depth)
{
	_cleanup_close_ int source = open_beneath(from_parent, from, OPEN_DIRECTORY, 0);

	if (source < 0)
		return errno == ENOENT ? 0 : -1;
	if (depth > DEPTH_MAX)
		return fail_with(ELOOP);
	if (mkdirat(to_parent, to, 0700) < 0 && errno != EEXIST)
		return -1;
	_cleanup_close_ int target = open_beneath(to_parent, to, OPEN_DIRECTORY, 0);
	if (target < 0)
		return -1;
	copy_attributes(source, target);
	for (unsigned round = 0; round < MOVE_ROUNDS_MAX; round++) {
		_cleanup_(strlist_clear) StringList names = { 0 };

		if (list_directory(source, &names) < 0)
			return -1;
		ARRAY_FOREACH(name, &names) {
			FAULT_POINT_OF("rename.moving", getpid());
			if (renameat(source, *name, target, *name) == 0 || errno == ENOENT)
				continue;
			if ((errno != EXDEV && errno != ENOTEMPTY) ||
			    move_tree(source, *name, target, *name, depth + 1) < 0)
				return -1;
		}
		if (unlinkat(from_parent, from, AT_REMOVEDIR) == 0)
			return 0;
		if (errno != ENOTEMPTY)
			return -1;
	}
	return -1;
}

static void restore_directories(int parent, const char *name, Reader notes)
{
	_cleanup_close_ int top = open_beneath(parent, name, OPEN_DIRECTORY, 0);
	struct timespec times[2];

	while (top >= 0) {
		const char *path = reader_string(&notes);
		mode_t mode = reader_u32(&notes);
		const void *saved = reader_bytes(&notes, sizeof(times));
		if (!saved)
			return;
		memcpy(times, saved, sizeof(times));
		_cleanup_close_ int fd = open_beneath(top, path, OPEN_DIRECTORY, 0);
		if (fd >= 0 && fchmod(fd, mode) == 0)
			futimens(fd, times);
	}
}

static int open_parent(const char *path)
{
	_cleanup_close_ int root = open("/", O_PATH | O_CLOEXEC);
	_cleanup_free_ char *parent = path_parent(path);

	return root < 0 ? -1 : open_beneath(root, parent + (parent[0] == '/'), OPEN_DIRECTORY, 0);
}

/* If the way forward is barred, as by a full disk, all goes back. The journal is removed once one of the two is done.
 */
static int carry_out(int session, int parent, const char *name, const char *sibling, Reader notes)
{
	int result = move_tree(parent, name, parent, sibling, 0);

	if (result == 0) {
		FAULT_POINT_OF("rename.moved", getpid());
		restore_directories(parent, sibling, notes);
		result = renameat(parent, sibling, parent, name);
	}
	if (result < 0) {
		if (move_tree(parent, sibling, parent, name, 0) < 0)
			return -1;
		restore_directories(parent, name, notes);
	}
	FAULT_POINT_OF("rename.in_place", getpid());
	return unlinkat(session, SESSION_JOURNAL, 0) < 0 ? -1 : result;
}

static int write_journal(int session, const Buffer *journal, bool durable)
{
	_cleanup_close_ int fd = openat(session, SESSION_JOURNAL, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd >= 0 && write_all(fd, journal->data, journal->size) == 0 &&
	    (!durable || (fsync(fd) == 0 && fsync(session) == 0)))
		return 0;
	unlinkat(session, SESSION_JOURNAL, 0);
	return -1;
}

int rebuild_directory(int session, const char *path, bool durable)
{
	_cleanup_(buffer_clear) Buffer journal = { 0 };
	_cleanup_free_ char *sibling = xasprintf(".ephrun-rename-%s", random_hex(16).text);
	_cleanup_close_ int parent = open_parent(path);
	const char *name = path_name(path);

	buffer_put_string(&journal, path);
	buffer_put_string(&journal, sibling);
	size_t head = journal.size;
	if (parent < 0 || write_journal(session, &journal, false) < 0)
		return -1;
	FAULT_POINT_OF("rename.journalled", getpid());
	/* Only trying tells for sure whether there is anything to do. */
	if (renameat2(parent, name, parent, sibling, RENAME_NOREPLACE) == 0)
		return renameat(parent, sibling, parent, name) < 0 ? -1 : unlinkat(session, SESSION_JOURNAL, 0);
	bool needed = errno == EXDEV;
	unlinkat(session, SESSION_JOURNAL, 0);
	if (!needed || copy_up(parent, name, "", 0, &journal) < 0 || write_journal(session, &journal, durable) < 0)
		return -1;
	return carry_out(session, parent, name, sibling,
			 (Reader){ .data = journal.data + head, .size = journal.size - head });
}

bool rebuild_is_unfinished(int session)
{
	return faccessat(session, SESSION_JOURNAL, F_OK, 0) == 0;
}

int rebuild_recover(int session)
{
	_cleanup_(buffer_clear) Buffer journal = { 0 };

	if (read_file(session, SESSION_JOURNAL, GIB, &journal) < 0)
		return errno == ENOENT ? 0 : -1;
	Reader reader = { .data = journal.data, .size = journal.size };
	const char *path = reader_string(&reader);
	const char *sibling = reader_string(&reader);
	_cleanup_close_ int parent = reader.failed ? -1 : open_parent(path);
	if (!reader.failed && parent < 0 && errno_is_passing(errno))
		return -1;
	/* Without the sibling, the work had not begun or was done. */
	if (parent < 0 || faccessat(parent, sibling, F_OK, AT_EACCESS) < 0)
		return unlinkat(session, SESSION_JOURNAL, 0);
	carry_out(session, parent, path_name(path), sibling, reader);
	int failure = errno;
	return rebuild_is_unfinished(session) ? fail_with(failure) : 0;
}
