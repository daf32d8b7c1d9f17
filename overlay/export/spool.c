#include "overlay/export/spool.h"

#include "overlay/inflation.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define WHITEOUT ".wh."

typedef struct Spool {
	int fd;
	uint64_t written;
	int errnum;
} Spool;

static void add_bytes(void *context, const char *data, size_t size)
{
	Spool *spool = context;

	if (!spool->errnum && write_all(spool->fd, data, size) < 0)
		spool->errnum = errno;
	spool->written += size;
}

static int add_member(int fd, const char *path, const Version *version, Error *error)
{
	static const mode_t types[VERSION_SPECIAL + 1] = {
		[VERSION_ABSENT] = S_IFREG | 0644,
		[VERSION_FILE] = S_IFREG,
		[VERSION_LINK] = S_IFLNK,
		[VERSION_DIRECTORY] = S_IFDIR,
	};
	const SpoolItem item = {
		.mode = types[version->kind] | (version->mode & 0777),
		.path_length = (uint32_t)strlen(path),
		.mtime = version->mtime.tv_sec > 0 ? version->mtime.tv_sec : wall_ms() / SECOND_MS,
		.size = version_has_content(version) ? version->size : 0,
	};
	Spool spool = { .fd = fd };

	add_bytes(&spool, (const char *)&item, sizeof(item));
	add_bytes(&spool, path, item.path_length);
	if (item.size > 0 && version_stream(version, add_bytes, &spool, error) < 0)
		return -1;
	if ((errno = spool.errnum))
		return error_errno(error, "cannot copy %s", path);
	if (spool.written != sizeof(item) + item.path_length + item.size)
		return error_set(error, ERROR_BUSY, "%s changed while it was read", path);
	return 0;
}

int spool_write(int fd, const ChangeSet *changes, Error *error)
{
	const char *gone = NULL;
	uint64_t filled = 0;

	ARRAY_FOREACH(change, changes)
		if (inflation_fill_holes(&change->after, &filled, error) < 0)
			return -1;
	ARRAY_FOREACH(change, changes) {
		_cleanup_free_ char *parent = path_parent(change->path);
		_cleanup_free_ char *marker =
			xasprintf("%s%s" WHITEOUT "%s", parent, *parent ? "/" : "", path_name(change->path));

		if (gone && path_below(change->path, gone))
			continue;
		if (strstr(change->path, "/" WHITEOUT) || text_after(change->path, WHITEOUT)) {
			error_set(error, ERROR_UNSUPPORTED, "in an archive, %s would read as a deletion", change->path);
			return error_hint(error, "rename it, or use --format dir or patch");
		}
		if (change->after.kind != VERSION_DIRECTORY)
			gone = change->path;
		if (add_member(fd, change->after.kind == VERSION_ABSENT ? marker : change->path, &change->after,
			       error) < 0)
			return -1;
	}
	return 0;
}
