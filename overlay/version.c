#include "overlay/version.h"

#include <limits.h>
#include <string.h>
#include <time.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/sparse.h"
#include "src/base/text.h"

#define BLOCK_SIZE (32 * KIB)

void version_clear(Version *version)
{
	free(version->path);
	free(version->content);
	*version = (Version){ 0 };
}

Version version_copy(const Version *version)
{
	Version copy = *version;

	copy.path = xstrdup_or_null(version->path);
	if (version->content)
		copy.content = memcpy(xmalloc(version->size + 1), version->content, version->size + 1);
	return copy;
}

VersionKind version_kind_of(mode_t mode)
{
	if (S_ISREG(mode))
		return VERSION_FILE;
	if (S_ISDIR(mode))
		return VERSION_DIRECTORY;
	return S_ISLNK(mode) ? VERSION_LINK : VERSION_SPECIAL;
}

Version version_from_stat(const struct stat *status, int root, const char *path)
{
	return (Version){
		.kind = version_kind_of(status->st_mode),
		.mode = status->st_mode & ACCESSPERMS,
		.size = S_ISDIR(status->st_mode) ? 0 : (uint64_t)status->st_size,
		.mtime = status->st_mtim,
		.device = status->st_dev,
		.inode = status->st_ino,
		.root = root,
		.path = xstrdup(path),
	};
}

Version version_from_content(VersionKind kind, mode_t mode, Buffer *content)
{
	Version version = { .kind = kind, .mode = mode, .size = content->size, .root = -1 };

	version.content = buffer_take(content);
	return version;
}

Version version_directory(mode_t mode)
{
	return (Version){ .kind = VERSION_DIRECTORY, .mode = mode, .root = -1 };
}

static char *link_target(const Version *version, Error *error)
{
	if (version->content)
		return xstrdup(version->content);
	_cleanup_close_ int directory = open_parent_beneath(version->root, version->path);
	char *target = directory < 0 ? NULL : read_link(directory, path_name(version->path));
	if (!target)
		error_errno(error, "cannot read the link %s", version->path);
	return target;
}

static int open_file(const Version *version, Error *error)
{
	struct stat status;
	int fd = open_regular_beneath(version->root, version->path, &status);

	return fd < 0 ? error_errno(error, "cannot read %s", version->path) : fd;
}

/* Content from any source, a block at a time. */
typedef struct Source {
	const Version *version;
	char *target;
	const char *memory;
	int fd;
	uint64_t size;
	uint64_t offset;
} Source;

static void source_close(Source *source)
{
	free(source->target);
	close_fd(&source->fd);
}

static int source_open(Source *source, const Version *version, Error *error)
{
	*source = (Source){ .version = version, .memory = version->content, .fd = -1, .size = version->size };
	if (!version_has_content(version)) {
		source->size = 0;
	} else if (version->kind == VERSION_LINK) {
		source->memory = source->target = link_target(version, error);
		if (!source->target)
			return -1;
		source->size = strlen(source->target);
	} else if (!version->content) {
		source->fd = open_file(version, error);
		return source->fd < 0 ? -1 : 0;
	}
	return 0;
}

static ssize_t source_next(Source *source, char block[BLOCK_SIZE], Error *error)
{
	size_t wanted = (size_t)MIN(source->size - source->offset, BLOCK_SIZE);
	ssize_t got = (ssize_t)wanted;

	if (wanted == 0)
		return 0;
	if (source->memory)
		memcpy(block, source->memory + source->offset, wanted);
	else if ((got = TEMP_FAILURE_RETRY(pread(source->fd, block, wanted, (off_t)source->offset))) < 0)
		return error_errno(error, "cannot read %s", source->version->path);
	source->offset += (uint64_t)got;
	return got;
}

int version_stream(const Version *version, void (*take)(void *context, const char *data, size_t size), void *context,
		   Error *error)
{
	_cleanup_(source_close) Source source = { .fd = -1 };
	char block[BLOCK_SIZE];
	ssize_t got;

	if (source_open(&source, version, error) < 0)
		return -1;
	while ((got = source_next(&source, block, error)) > 0)
		take(context, block, (size_t)got);
	return got < 0 ? -1 : 0;
}

static void append_block(void *content, const char *data, size_t size)
{
	buffer_append(content, data, size);
}

int version_read(const Version *version, size_t limit, Buffer *content, Error *error)
{
	if (version->size > limit)
		return error_set(error, ERROR_LIMIT, "%s is larger than %s", version->path ? version->path : "the file",
				 format_size(limit).text);
	buffer_reserve(content, (size_t)version->size);
	return version_stream(version, append_block, content, error);
}

/* The start of the first block from here on that is not all hole. */
static uint64_t next_data(const Source *source)
{
	uint64_t data = source->fd < 0 ? source->offset : sparse_next_data(source->fd, source->offset, source->size);

	return data == source->size ? data : MAX(source->offset, data - data % BLOCK_SIZE);
}

int version_stream_data(const Version *version, DataTaker *take, void *context, Error *error)
{
	_cleanup_(source_close) Source source = { .fd = -1 };
	char block[BLOCK_SIZE];
	ssize_t got;

	if (source_open(&source, version, error) < 0)
		return -1;
	while ((got = source_next(&source, block, error)) > 0) {
		if (bytes_are_zero(block, (size_t)got))
			source.offset = next_data(&source);
		else
			take(context, source.offset - (uint64_t)got, block, (size_t)got);
	}
	return got < 0 ? -1 : 0;
}

typedef struct Hashing {
	uint64_t hash;
	uint64_t offset;
} Hashing;

/* A zero byte only multiplies the hash by a constant, so a run of them is one power of that. */
static void hash_zeros_up_to(Hashing *hashing, uint64_t offset)
{
	uint64_t factor = hash_bytes(1, "", 1);

	for (uint64_t count = offset - hashing->offset; count > 0; count /= 2, factor *= factor)
		if (count % 2)
			hashing->hash *= factor;
}

static void hash_data(void *context, uint64_t offset, const char *data, size_t size)
{
	Hashing *hashing = context;

	hash_zeros_up_to(hashing, offset);
	*hashing = (Hashing){ hash_bytes(hashing->hash, data, size), offset + size };
}

int version_hash(const Version *version, uint64_t *hash, Error *error)
{
	Hashing hashing = { *hash, 0 };

	if (version_stream_data(version, hash_data, &hashing, error) < 0)
		return -1;
	if (version->kind == VERSION_FILE)
		hash_zeros_up_to(&hashing, version->size);
	*hash = hashing.hash;
	return 0;
}

int version_compare_inodes(const Version *a, const Version *b)
{
	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

int version_same_content(const Version *a, const Version *b, Error *error)
{
	_cleanup_(source_close) Source left = { .fd = -1 };
	_cleanup_(source_close) Source right = { .fd = -1 };
	char blocks[2][BLOCK_SIZE];

	if (a->kind != b->kind || !version_has_content(a))
		return a->kind == b->kind;
	if (a->size != b->size)
		return 0;
	if (a->size == 0 || (a->inode != 0 && a->inode == b->inode && a->device == b->device))
		return 1;
	if (source_open(&left, a, error) < 0 || source_open(&right, b, error) < 0)
		return -1;
	for (;;) {
		ssize_t got = source_next(&left, blocks[0], error);
		ssize_t other = source_next(&right, blocks[1], error);
		if (got < 0 || other < 0)
			return -1;
		if (got != other || memcmp(blocks[0], blocks[1], (size_t)got) != 0)
			return 0;
		if (got == 0)
			return 1;
		if (bytes_are_zero(blocks[0], (size_t)got)) {
			uint64_t left_data = next_data(&left);
			uint64_t right_data = next_data(&right);
			left.offset = right.offset = MIN(left_data, right_data);
		}
	}
}

int version_equal(const Version *a, const Version *b, Error *error)
{
	if (a->kind == b->kind && a->kind != VERSION_LINK && a->mode != b->mode)
		return 0;
	return version_same_content(a, b, error);
}

static int fill_file(const Version *version, int fd, const char *shown, Error *error)
{
	_cleanup_close_ int from = -1;

	if (!version->content && (from = open_file(version, error)) < 0)
		return -1;
	int result = version->content ? write_all(fd, version->content, version->size)
				      : copy_content(from, fd, version->size);
	return result < 0 || fchmod(fd, version->mode) < 0 ? error_errno(error, "cannot copy %s", shown) : 0;
}

int version_create(const Version *version, int directory, const char *name, const struct timespec *mtime, int *file,
		   Error *error)
{
	const char *shown = version->path ? version->path : name;
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };
	_cleanup_close_ int fd = -1;

	/* The kernel's own stamp lags by up to a tick, and could tie with an output that was built just before. */
	if (mtime)
		times[1] = *mtime;
	else
		clock_gettime(CLOCK_REALTIME, &times[1]);
	if (version->kind == VERSION_LINK) {
		_cleanup_free_ char *target = link_target(version, error);
		if (!target)
			return -1;
		if (symlinkat(target, directory, name) < 0 ||
		    utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW) < 0)
			return error_errno(error, "cannot copy the link %s", shown);
	} else {
		fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd < 0)
			return error_errno(error, "cannot create a copy of %s", shown);
		if (fill_file(version, fd, shown, error) < 0 ||
		    (futimens(fd, times) < 0 && error_errno(error, "cannot set the time of %s", shown) < 0)) {
			unlinkat(directory, name, 0);
			return -1;
		}
	}
	if (file)
		*file = TAKE_FD(fd);
	return 0;
}
