/* Writes the peer's entries into the trees. At home this runs inside the session, with no more rights than a command.
 */
#include <limits.h>
#include <stdio.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/fleet/driver/guest/transfer.h"

#define BLOCK (4 * KIB)

typedef struct Restriction {
	char *path;
	mode_t mode;
} Restriction;

typedef struct Intake {
	const Transfer *transfer;
	char *draft;
	uint64_t bytes;
	/* Directories stay open to their owner until the end. */
	struct {
		Restriction *items;
		size_t count;
		size_t capacity;
	} restrictions;
} Intake;

/* Where an entry goes. */
typedef struct Place {
	char *path;
	const char *name;
	const GuestTree *tree;
	bool is_root;
	int parent;
	bool exists;
	struct stat status;
} Place;

static void place_clear(Place *place)
{
	free(place->path);
	close_fd(&place->parent);
}

bool guest_switches_user(const GuestPlan *plan)
{
	return plan->attached && plan->user != 0 && geteuid() == 0;
}

static int refuse(const char *path, const char *why, Error *error)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	_cleanup_free_ char *start = xstrndup(path, 150);

	text_append_escaped(&shown, start);
	return error_set(error, ERROR_UNAVAILABLE, "the guest sent '%s', which %s", buffer_text(&shown), why);
}

static int cannot_write(const Place *place, Error *error)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	int errnum = errno;

	text_append_escaped(&shown, place->path);
	errno = errnum;
	return error_errno(error, "cannot write %.500s", buffer_text(&shown));
}

static int spend(Intake *intake, uint64_t bytes, Error *error)
{
	const Transfer *transfer = intake->transfer;

	intake->bytes += MAX(bytes, BLOCK / 16);
	if (transfer->at_home && intake->bytes > transfer->plan->bytes_max)
		return error_set(error, ERROR_UNAVAILABLE, "the guest sent over %s, which is more than it can hold",
				 format_size(transfer->plan->bytes_max).text);
	if (transfer->inventory->count > INVENTORY_ENTRIES_MAX)
		return error_set(error, ERROR_LIMIT, "a guest can share at most %d files", INVENTORY_ENTRIES_MAX);
	return 0;
}

static bool is_clean(const char *path)
{
	return path[0] == '/' && strlen(path) < PATH_MAX && !strstr(path, "//") && !text_ends_with(path, "/") &&
	       !path_has_part(path + 1, ".") && !path_has_part(path + 1, "..");
}

static int vet(const Transfer *transfer, const char *path, FrameType type, Place *place, Error *error)
{
	if (!is_clean(path))
		return refuse(path, "is no plain path", error);
	place->path = xstrdup(path);
	place->name = path_name(place->path);
	place->tree = guest_plan_find_tree(transfer->plan, path);
	if (!place->tree || (transfer->at_home && !place->tree->writable))
		return refuse(path, "lies outside what it may change", error);
	place->is_root = text_equal(path, place->tree->path);
	if (!transfer->at_home || type == FRAME_DIRECTORY || type == FRAME_GONE)
		return 0;
	ARRAY_FOREACH(tree, &transfer->plan->trees)
		if (path_below(tree->path, path))
			return refuse(path, "must stay a directory", error);
	return 0;
}

static int give(const Transfer *transfer, const GuestTree *tree, int parent, const char *name)
{
	const GuestPlan *plan = transfer->plan;

	return !transfer->at_home && tree->writable && guest_switches_user(plan)
		       ? fchownat(parent, name, plan->user, plan->group, AT_SYMLINK_NOFOLLOW)
		       : 0;
}

static void restrict_later(Intake *intake, const char *path, mode_t mode)
{
	*ARRAY_PUSH(&intake->restrictions) = (Restriction){ xstrdup(path), mode };
}

/* Goes down from the tree's root one name at a time. A link or a file on the way gives ENOTDIR. */
static int descend(Intake *intake, const Place *place, bool makes)
{
	_cleanup_free_ char *path = path_parent(place->path);
	_cleanup_close_ int directory = AT_FDCWD;
	const char *name = path;
	struct stat status;

	for (char *end = path + strlen(place->tree->path);; end = strchrnul(end + 1, '/')) {
		const char next = TAKE(*end, 0);
		const int links = name == path ? 0 : AT_SYMLINK_NOFOLLOW;

		if (makes && mkdirat(directory, name, 0755) == 0)
			give(intake->transfer, place->tree, directory, name);
		if (fstatat(directory, name, &status, links) < 0)
			return -1;
		if (S_ISDIR(status.st_mode) && (status.st_mode & S_IRWXU) != S_IRWXU &&
		    fchmodat(directory, name, status.st_mode | S_IRWXU, 0) == 0)
			restrict_later(intake, path, status.st_mode);
		int inner = openat(directory, name, O_PATH | O_DIRECTORY | O_CLOEXEC | (links ? O_NOFOLLOW : 0));
		close_fd(&directory);
		if (inner < 0 || !next)
			return inner;
		directory = inner;
		*end = next;
		name = end + 1;
	}
}

/* The usual case takes one call. */
static int open_parent(Intake *intake, const Place *place, bool makes)
{
	if (place->is_root) {
		_cleanup_free_ char *parent = path_parent(place->path);

		return makes && make_directories(AT_FDCWD, parent, 0755) < 0
			       ? -1
			       : open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	_cleanup_close_ int root = open(place->tree->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int parent =
		root < 0 ? -1 : open_parent_beneath(root, path_below(place->path, place->tree->path));
	if (parent >= 0 && faccessat(parent, ".", R_OK | W_OK | X_OK, 0) == 0)
		return TAKE_FD(parent);
	return descend(intake, place, makes);
}

/* 0 if the entry is to be passed over: something else is in its way, or it was edited at home meanwhile. */
static int locate(Intake *intake, Place *place, FrameType type, Error *error)
{
	const Transfer *transfer = intake->transfer;

	if (place->is_root && (transfer->at_home || type == FRAME_GONE))
		return 0;
	place->parent = open_parent(intake, place, type != FRAME_GONE);
	if (place->parent < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : cannot_write(place, error);
	place->exists =
		fstatat(place->parent, place->name, &place->status, place->is_root ? 0 : AT_SYMLINK_NOFOLLOW) == 0;
	if (!place->exists)
		return errno == ENOENT ? 1 : cannot_write(place, error);
	return !transfer->at_home || !(S_ISREG(place->status.st_mode) || S_ISLNK(place->status.st_mode)) ||
	       !inventory_is_behind(transfer->inventory, place->path, &place->status);
}

static int record(const Intake *intake, const Place *place, mode_t directory_mode, Error *error)
{
	struct stat status;

	if (fstatat(place->parent, place->name, &status, place->is_root ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : cannot_write(place, error);
	if (S_ISDIR(status.st_mode))
		status.st_mode = S_IFDIR | directory_mode;
	inventory_set(intake->transfer->inventory, place->path, &status);
	return 0;
}

static int put_in_place(const Intake *intake, const Place *place, Error *error)
{
	if (give(intake->transfer, place->tree, place->parent, intake->draft) < 0 ||
	    (place->exists && S_ISDIR(place->status.st_mode) && remove_tree(place->parent, place->name) < 0) ||
	    renameat(place->parent, intake->draft, place->parent, place->name) < 0)
		return cannot_write(place, error);
	return record(intake, place, 0, error);
}

static int take_directory(Intake *intake, const Place *place, mode_t mode, Error *error)
{
	bool is_there = place->exists && S_ISDIR(place->status.st_mode);

	if ((place->exists && !is_there && unlinkat(place->parent, place->name, 0) < 0) ||
	    (!is_there && mkdirat(place->parent, place->name, 0700) < 0) ||
	    (!(mode & S_ISVTX && place->is_root) &&
	     give(intake->transfer, place->tree, place->parent, place->name) < 0) ||
	    fchmodat(place->parent, place->name, mode | S_IRWXU, 0) < 0)
		return cannot_write(place, error);
	if ((mode & S_IRWXU) != S_IRWXU)
		restrict_later(intake, place->path, mode);
	return record(intake, place, mode, error);
}

/* With no @fd the content is only read past. */
static int take_content(Intake *intake, const Place *place, int fd, Error *error)
{
	for (Frame frame;;) {
		if (channel_expect(intake->transfer->channel, &frame, error) < 0)
			return -1;
		if (frame.type != FRAME_CONTENT && frame.type != FRAME_FILE_END)
			return frame_to_error(&frame, error);
		uint64_t offset = reader_u64(&frame.payload);
		if (frame.payload.failed || offset > INT64_MAX / 2)
			return refuse(place->path, "has no sound size", error);
		if (frame.type == FRAME_FILE_END)
			return fd >= 0 && ftruncate(fd, (off_t)offset) < 0 ? cannot_write(place, error) : 0;
		/* A few bytes here and there would each take a block. */
		if (spend(intake, offset > 0 ? MAX(frame.payload.size, BLOCK) : frame.payload.size, error) < 0)
			return -1;
		if (fd >= 0 && (lseek(fd, (off_t)offset, SEEK_SET) < 0 ||
				write_all(fd, frame.payload.data, frame.payload.size) < 0))
			return cannot_write(place, error);
	}
}

static int take_file(Intake *intake, const Place *place, mode_t mode, int64_t written, Error *error)
{
	const int64_t second = 1000000000;
	const int64_t fraction = (written % second + second) % second;
	const struct timespec times[] = { { .tv_nsec = UTIME_NOW },
					  { written / second - (written % second < 0), fraction } };
	_cleanup_close_ int fd = openat(place->parent, intake->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return cannot_write(place, error);
	if (take_content(intake, place, fd, error) < 0)
		return -1;
	if (fchmod(fd, mode & ACCESSPERMS) < 0 || futimens(fd, times) < 0)
		return cannot_write(place, error);
	return put_in_place(intake, place, error);
}

/* A directory that has gained something on this side stays, and goes back with the next sync. */
static int take_removal(const Place *place, Error *error)
{
	if (!place->exists ||
	    unlinkat(place->parent, place->name, S_ISDIR(place->status.st_mode) ? AT_REMOVEDIR : 0) == 0 ||
	    errno == ENOTEMPTY || errno == ENOENT)
		return 0;
	return cannot_write(place, error);
}

static int take_entry(Intake *intake, Frame *frame, Error *error)
{
	_cleanup_(place_clear) Place place = { .parent = -1 };
	const FrameType type = frame->type;
	Reader *payload = &frame->payload;
	const char *path = reader_string(payload);
	const char *target = type == FRAME_LINK ? reader_string(payload) : "";
	mode_t mode = type == FRAME_FILE || type == FRAME_DIRECTORY ? reader_u32(payload) & (ACCESSPERMS | S_ISVTX) : 0;
	int64_t written = type == FRAME_FILE ? (int64_t)reader_u64(payload) : 0;

	if (payload->failed || (type == FRAME_LINK && (!*target || strlen(target) >= PATH_MAX)))
		return refuse(path, "is malformed", error);
	if (spend(intake, strlen(path), error) < 0 || vet(intake->transfer, path, type, &place, error) < 0)
		return -1;
	/* In the guest it is root's, so that commands cannot write it. They must still read what they can at home. */
	if (!place.tree->writable)
		mode = (mode & ~(mode_t)(S_IWGRP | S_IWOTH)) | (mode >> 6 & (S_IROTH | S_IXOTH)) * 011;
	int wanted = locate(intake, &place, type, error);
	if (wanted >= 0 && type == FRAME_GONE)
		inventory_remove(intake->transfer->inventory, place.path);
	if (wanted <= 0)
		return wanted == 0 && type == FRAME_FILE ? take_content(intake, &place, -1, error) : wanted;
	if (type == FRAME_GONE)
		return take_removal(&place, error);
	if (type == FRAME_DIRECTORY)
		return take_directory(intake, &place, mode, error);
	int result = type == FRAME_FILE ? take_file(intake, &place, mode, written, error)
		     : symlinkat(target, place.parent, intake->draft) < 0 ? cannot_write(&place, error)
									  : put_in_place(intake, &place, error);
	if (result < 0)
		unlinkat(place.parent, intake->draft, 0);
	return result;
}

static int compare_restrictions(const void *a, const void *b)
{
	return path_compare(((const Restriction *)b)->path, ((const Restriction *)a)->path);
}

/* From the innermost on. A later entry may have put a link where one was. */
static void intake_finish(Intake *intake)
{
	array_sort(intake->restrictions.items, intake->restrictions.count, sizeof(Restriction), compare_restrictions);
	ARRAY_FOREACH(restriction, &intake->restrictions) {
		const GuestTree *tree = guest_plan_find_tree(intake->transfer->plan, restriction->path);
		_cleanup_close_ int root = open(tree->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		_cleanup_close_ int directory =
			open_beneath(root, path_below(restriction->path, tree->path), O_RDONLY | O_DIRECTORY, 0);

		if (directory >= 0)
			fchmod(directory, restriction->mode & (ACCESSPERMS | S_ISVTX));
		free(restriction->path);
	}
	free(intake->restrictions.items);
	free(intake->draft);
}

int transfer_receive(const Transfer *transfer, Frame *done, Error *error)
{
	_cleanup_(intake_finish)
		Intake intake = { .transfer = transfer, .draft = xasprintf(DRAFT_PREFIX "%s", transfer->plan->guest) };

	while (channel_expect(transfer->channel, done, error) == 0) {
		if (done->type == FRAME_DONE)
			return 0;
		if (done->type != FRAME_DIRECTORY && done->type != FRAME_LINK && done->type != FRAME_FILE &&
		    done->type != FRAME_GONE)
			return frame_to_error(done, error);
		if (take_entry(&intake, done, error) < 0)
			return -1;
	}
	return -1;
}
