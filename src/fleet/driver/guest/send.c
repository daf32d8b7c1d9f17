/* Walks the trees, and sends what differs from the inventory. */
#include <limits.h>
#include <time.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/fleet/driver/guest/transfer.h"

typedef struct Walk {
	const Transfer *transfer;
	const GuestTree *tree;
	const char *draft;
} Walk;

static int cannot_read(const char *path, Error *error)
{
	return errno == ENOENT ? 0 : error_errno(error, "cannot read %.500s", path);
}

/* A write within the same tick of the kernel's clock would leave the file's times as they are. */
static void outlast_tick(const struct stat *status)
{
	struct timespec now;

	for (int i = 0; i < 20 && clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 &&
			nanoseconds(status->st_ctim) - nanoseconds(now) < 20000000;
	     i++)
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
}

/* Its owner can get at a file whatever its mode. */
static int open_file(int directory, const char *name, const struct stat *status)
{
	const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
	int fd = openat(directory, name, flags);

	if (fd >= 0 || errno != EACCES || fchmodat(directory, name, status->st_mode | S_IRUSR, 0) < 0)
		return fd;
	fd = openat(directory, name, flags);
	fchmodat(directory, name, status->st_mode, 0);
	return fd;
}

static int send_content(Channel *channel, int fd, const char *path, off_t size, Error *error)
{
	_cleanup_(buffer_clear) Buffer payload = { 0 };

	for (off_t at = 0; at < size;) {
		off_t data = size > (off_t)FRAME_CHUNK ? lseek(fd, at, SEEK_DATA) : at;

		if (data < 0 && errno == ENXIO)
			break;
		at = MAX(at, data);
		buffer_truncate(&payload, 0);
		buffer_put_u64(&payload, (uint64_t)at);
		ssize_t got = pread(fd, buffer_reserve(&payload, FRAME_CHUNK), FRAME_CHUNK, at);
		if (got < 0)
			return error_errno(error, "cannot read %.500s", path);
		if (got == 0)
			break;
		buffer_commit(&payload, (size_t)got);
		if (channel_queue(channel, FRAME_CONTENT, payload.data, payload.size, error) < 0)
			return -1;
		at += got;
	}
	return channel_queue(channel, FRAME_FILE_END, &(uint64_t){ (uint64_t)size }, sizeof(uint64_t), error);
}

/* It is recorded as it was before the reading, so one that changes meanwhile is sent again. */
static int send_file(const Walk *walk, int directory, const char *name, const char *path, struct stat *status,
		     Error *error)
{
	_cleanup_(buffer_clear) Buffer payload = { 0 };
	_cleanup_close_ int fd = open_file(directory, name, status);

	if (fd < 0 && (errno == ELOOP || (!walk->tree->writable && errno != EMFILE && errno != EIO)))
		return 0;
	if (fd < 0 || fstat(fd, status) < 0)
		return cannot_read(path, error);
	if (!S_ISREG(status->st_mode))
		return 0;
	outlast_tick(status);
	buffer_put_string(&payload, path);
	buffer_put_u32(&payload, status->st_mode & ACCESSPERMS);
	buffer_put_u64(&payload, nanoseconds(status->st_mtim));
	if (channel_queue(walk->transfer->channel, FRAME_FILE, payload.data, payload.size, error) < 0 ||
	    send_content(walk->transfer->channel, fd, path, status->st_size, error) < 0)
		return -1;
	inventory_set(walk->transfer->inventory, path, status);
	return 0;
}

static int send_entry(const Walk *walk, int directory, const char *name, const char *path, struct stat status,
		      Error *error)
{
	_cleanup_(buffer_clear) Buffer payload = { 0 };

	if (S_ISREG(status.st_mode))
		return send_file(walk, directory, name, path, &status, error);
	buffer_put_string(&payload, path);
	if (S_ISLNK(status.st_mode)) {
		_cleanup_free_ char *target = read_link(directory, name);

		if (!target)
			return errno == EINVAL ? 0 : cannot_read(path, error);
		buffer_put_string(&payload, target);
	} else {
		buffer_put_u32(&payload, status.st_mode & (ACCESSPERMS | S_ISVTX));
	}
	inventory_set(walk->transfer->inventory, path, &status);
	return channel_queue(walk->transfer->channel, S_ISLNK(status.st_mode) ? FRAME_LINK : FRAME_DIRECTORY,
			     payload.data, payload.size, error);
}

static int visit(const Walk *walk, int directory, const char *name, const char *path, Error *error);

static int visit_all(const Walk *walk, int parent, const char *name, const char *path, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_close_ int directory =
		openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (parent == AT_FDCWD ? 0 : O_NOFOLLOW));

	/* What the session at home cannot look into, such as a covered directory, is empty in the guest. */
	if (directory < 0 || list_directory(directory, &names) < 0)
		return errno == EACCES || errno == ENOTDIR || errno == ELOOP ? 0 : cannot_read(path, error);
	ARRAY_FOREACH(child, &names) {
		_cleanup_free_ char *child_path = path_join(path, *child);

		if (strcmp(*child, walk->draft) == 0)
			unlinkat(directory, *child, 0);
		else if (guest_plan_find_tree(walk->transfer->plan, child_path) == walk->tree &&
			 visit(walk, directory, *child, child_path, error) < 0)
			return -1;
	}
	return 0;
}

static int visit(const Walk *walk, int directory, const char *name, const char *path, Error *error)
{
	struct stat status;

	if (fstatat(directory, name, &status, directory == AT_FDCWD ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
		return errno == EACCES ? 0 : cannot_read(path, error);
	if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode) && !S_ISDIR(status.st_mode))
		return 0;
	if (strlen(path) >= PATH_MAX)
		return error_set(error, ERROR_LIMIT, "a path has over %d bytes: %.200s...", PATH_MAX - 1, path);
	if (!inventory_see(walk->transfer->inventory, path, &status) &&
	    send_entry(walk, directory, name, path, status, error) < 0)
		return -1;
	if (!S_ISDIR(status.st_mode))
		return 0;
	const mode_t needed = S_IRUSR | S_IXUSR;
	bool lifted = (status.st_mode & needed) != needed && faccessat(directory, name, R_OK | X_OK, 0) < 0 &&
		      fchmodat(directory, name, status.st_mode | needed, 0) == 0;
	int result = visit_all(walk, directory, name, path, error);
	if (lifted)
		fchmodat(directory, name, status.st_mode, 0);
	return result;
}

static bool is_sent(const Transfer *transfer, const GuestTree *tree)
{
	return tree && (tree->writable || transfer->at_home);
}

int transfer_send(const Transfer *transfer, Error *error)
{
	_cleanup_free_ char *draft = xasprintf(DRAFT_PREFIX "%s", transfer->plan->guest);
	_cleanup_(strlist_clear) StringList gone = { 0 };

	inventory_unsee(transfer->inventory);
	ARRAY_FOREACH(tree, &transfer->plan->trees)
		if (is_sent(transfer, tree) &&
		    visit(&(Walk){ transfer, tree, draft }, AT_FDCWD, tree->path, tree->path, error) < 0)
			return -1;
	inventory_list_unseen(transfer->inventory, &gone);
	for (size_t i = gone.count; i-- > 0;) {
		_cleanup_(buffer_clear) Buffer payload = { 0 };

		if (!is_sent(transfer, guest_plan_find_tree(transfer->plan, gone.items[i])))
			continue;
		buffer_put_string(&payload, gone.items[i]);
		if (channel_queue(transfer->channel, FRAME_GONE, payload.data, payload.size, error) < 0)
			return -1;
		inventory_remove(transfer->inventory, gone.items[i]);
	}
	return 0;
}
