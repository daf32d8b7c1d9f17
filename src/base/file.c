#include "src/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "src/base/path.h"
#include "src/base/shortage.h"

/* Deeper than this, remove_tree() moves a directory up instead of holding one more descriptor. */
#define WALK_DEPTH_MAX 64

void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static int guarded_flags(int flags)
{
	return flags | O_CLOEXEC | O_NOFOLLOW | (flags & O_PATH ? 0 : O_NONBLOCK | O_NOCTTY);
}

int open_beneath_by_steps(int directory, const char *path, int flags, mode_t mode)
{
	_cleanup_free_ char *copy = xstrdup(*path ? path : ".");
	_cleanup_close_ int held = -1;
	char *rest = copy;

	for (;;) {
		const char *part = strsep(&rest, "/");
		if (!*part || strcmp(part, "..") == 0) {
			errno = EXDEV;
			return -1;
		}
		if (!rest)
			return openat(directory, part, guarded_flags(flags), mode);
		directory = openat(directory, part, guarded_flags(O_PATH | O_DIRECTORY));
		if (directory < 0)
			return -1;
		close_fd(&held);
		held = directory;
	}
}

int open_beneath(int directory, const char *path, int flags, mode_t mode)
{
	struct open_how how = {
		.flags = (unsigned)guarded_flags(flags),
		.mode = flags & O_CREAT ? mode : 0,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
	};
	int fd = (int)syscall(SYS_openat2, directory, *path ? path : ".", &how, sizeof(how));

	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN || errno == ENAMETOOLONG))
		fd = open_beneath_by_steps(directory, path, flags, mode);
	return shortage_note(fd);
}

int open_regular_beneath(int directory, const char *path, struct stat *status)
{
	_cleanup_close_ int fd = open_beneath(directory, path, O_RDONLY, 0);

	if (fd < 0 || fstat(fd, status) < 0)
		return -1;
	if (!S_ISREG(status->st_mode)) {
		errno = EINVAL;
		return -1;
	}
	return TAKE_FD(fd);
}

int open_parent_beneath(int directory, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);

	return open_beneath(directory, parent, O_PATH | O_DIRECTORY, 0);
}

int stat_beneath(int directory, const char *path, struct stat *status)
{
	_cleanup_close_ int fd = open_beneath(directory, path, O_PATH, 0);

	if (fd < 0 && (errno == ENOTDIR || errno == ELOOP))
		errno = ENOENT;
	return fd < 0 ? -1 : fstat(fd, status);
}

int write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
		if (written < 0)
			return -1;
		done += (size_t)written;
	}
	return 0;
}

int read_all(int fd, size_t limit, Buffer *content)
{
	for (size_t total = 0; total <= limit;) {
		size_t room = MIN(MAX(total, 8 * KIB), 4 * MIB);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(content, room), room));
		if (got <= 0)
			return (int)got;
		buffer_commit(content, (size_t)got);
		total += (size_t)got;
	}
	errno = EFBIG;
	return -1;
}

int read_file(int directory, const char *path, size_t limit, Buffer *content)
{
	_cleanup_close_ int fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return shortage_note(fd < 0 ? -1 : read_all(fd, limit, content));
}

int write_file(int directory, const char *path, const void *data, size_t size, mode_t mode)
{
	_cleanup_close_ int fd = openat(directory, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);

	return fd < 0 ? -1 : write_all(fd, data, size);
}

char *read_link(int directory, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(directory, path, target, sizeof(target));

	return length < 0 ? NULL : xstrndup(target, (size_t)length);
}

/* Copies up to @end, or to the end of a file that has shrunk. */
static int copy_range(int from, int to, off_t start, off_t end)
{
	char block[64 * KIB];

	while (start < end) {
		off_t out = start;
		ssize_t copied = copy_file_range(from, &start, to, &out, (size_t)MIN(end - start, (off_t)GIB), 0);
		if (copied <= 0)
			break;
	}
	/* Across file systems the call above is refused. A real failure shows again here. */
	while (start < end) {
		size_t wanted = (size_t)MIN(end - start, (off_t)sizeof(block));
		ssize_t got = TEMP_FAILURE_RETRY(pread(from, block, wanted, start));
		if (got <= 0)
			return (int)got;
		if (lseek(to, start, SEEK_SET) < 0 || write_all(to, block, (size_t)got) < 0)
			return -1;
		start += got;
	}
	return 0;
}

int copy_content(int from, int to, uint64_t size)
{
	/* copy_file_range() makes a reflink by itself; only holes need more, and small files are not worth it. */
	if (size <= MIB)
		return copy_range(from, to, 0, (off_t)size);
	if (ioctl(to, FICLONE, from) == 0)
		return 0;
	for (off_t at = 0; at < (off_t)size;) {
		off_t start = lseek(from, at, SEEK_DATA);
		if (start < 0 && errno == ENXIO)
			break;
		off_t end = start < 0 ? -1 : lseek(from, start, SEEK_HOLE);
		if (end <= start)
			return copy_range(from, to, at, (off_t)size);
		if (copy_range(from, to, start, MIN(end, (off_t)size)) < 0)
			return -1;
		at = end;
	}
	return ftruncate(to, (off_t)size);
}

int list_directory(int directory, StringList *names)
{
	_Alignas(struct dirent64) char block[16 * KIB];
	ssize_t size;

	if (lseek(directory, 0, SEEK_SET) < 0)
		return -1;
	while ((size = getdents64(directory, block, sizeof(block))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(block + at);
			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				strlist_add(names, entry->d_name);
			at += entry->d_reclen;
		}
	}
	return size < 0 ? -1 : 0;
}

int make_directories(int directory, const char *path, mode_t mode)
{
	if (!*path || mkdirat(directory, path, mode) == 0 || errno == EEXIST)
		return 0;
	const char *slash = strrchr(path, '/');
	if (errno != ENOENT || !slash || slash == path)
		return -1;
	_cleanup_free_ char *parent = xstrndup(path, (size_t)(slash - path));
	if (make_directories(directory, parent, mode) < 0)
		return -1;
	return mkdirat(directory, path, mode) == 0 || errno == EEXIST ? 0 : -1;
}

/* Opens a directory for emptying, and gives its owner the rights that this takes. */
static int open_for_removal(int directory, const char *name)
{
	struct stat status;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (S_ISDIR(status.st_mode) && (status.st_mode & S_IRWXU) != S_IRWXU)
		(void)fchmodat(directory, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
	return openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

typedef struct Removal {
	int top;
	unsigned lifted; /* directories moved up to the top so far */
} Removal;

static int remove_entry(Removal *removal, int directory, const char *name, unsigned depth);

static int remove_contents(Removal *removal, int directory, unsigned depth)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (list_directory(directory, &names) < 0)
		return -1;
	ARRAY_FOREACH(name, &names)
		if (remove_entry(removal, directory, *name, depth) < 0 && errno != ENOENT)
			return -1;
	return 0;
}

static int lift_directory(Removal *removal, int directory, const char *name)
{
	char lifted[32];

	for (;;) {
		snprintf(lifted, sizeof(lifted), "deep-%u", removal->lifted++);
		if (renameat2(directory, name, removal->top, lifted, RENAME_NOREPLACE) == 0)
			return 0;
		if (errno != EEXIST)
			return -1;
	}
}

static int remove_entry(Removal *removal, int directory, const char *name, unsigned depth)
{
	if (unlinkat(directory, name, 0) == 0)
		return 0;
	if (errno != EISDIR)
		return -1;
	if (unlinkat(directory, name, AT_REMOVEDIR) == 0)
		return 0;
	_cleanup_close_ int fd = open_for_removal(directory, name);
	if (fd < 0)
		return -1;
	if (depth >= WALK_DEPTH_MAX)
		return lift_directory(removal, directory, name);
	if (depth == 0)
		removal->top = fd;
	unsigned lifted;
	do {
		lifted = removal->lifted;
		if (remove_contents(removal, fd, depth + 1) < 0)
			return -1;
	} while (depth == 0 && lifted != removal->lifted);
	return unlinkat(directory, name, AT_REMOVEDIR);
}

int remove_tree(int directory, const char *path)
{
	Removal removal = { .top = -1 };

	return remove_entry(&removal, directory, path, 0) < 0 && errno != ENOENT ? -1 : 0;
}

static uint64_t usage_at_depth(int directory, const char *name, unsigned depth)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	struct stat status;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	uint64_t bytes = (uint64_t)status.st_blocks * 512;
	if (!S_ISDIR(status.st_mode) || depth >= WALK_DEPTH_MAX * 4)
		return bytes;
	_cleanup_close_ int fd = openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && list_directory(fd, &names) == 0)
		ARRAY_FOREACH(child, &names)
			bytes += usage_at_depth(fd, *child, depth + 1);
	return bytes;
}

uint64_t disk_usage(int directory, const char *path)
{
	return usage_at_depth(directory, path, 0);
}
