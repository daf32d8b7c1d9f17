#include "overlay/inflation.h"

#include "src/base/file.h"
#include "src/base/sparse.h"
#include "src/base/text.h"

/* A file up to this size costs little more than its name does, and the count of those has its own limit. */
#define SMALL_SIZE (16 * KIB)
#define COPIES_FREE GIB
#define COPIES_FACTOR 4

static bool may_inflate(const Version *version)
{
	return version->kind == VERSION_FILE && !version->content && version->size > SMALL_SIZE;
}

/* A file that cannot be opened fails later, where it is read. */
static uint64_t hole_bytes(const Version *version)
{
	struct stat status;
	_cleanup_close_ int fd = open_regular_beneath(version->root, version->path, &status);

	return fd < 0 ? 0 : sparse_hole_bytes(fd, version->size);
}

static int by_inode(const void *a, const void *b)
{
	return version_compare_inodes(*(const Version *const *)a, *(const Version *const *)b);
}

int inflation_check_links(const ChangeSet *changes, Error *error)
{
	_cleanup_free_ const Version **files = (const Version **)xcalloc(changes->count, sizeof(Version *));
	const Version *worst = NULL;
	uint64_t worst_bytes = 0;
	uint64_t sizes = 0;
	uint64_t once = 0;
	uint64_t copies = 0;
	size_t count = 0;

	ARRAY_FOREACH(change, changes) {
		if (!may_inflate(&change->after))
			continue;
		files[count++] = &change->after;
		sizes += MIN(change->after.size, COPIES_FREE + 1);
	}
	if (sizes <= COPIES_FREE)
		return 0;
	array_sort((void *)files, count, sizeof(Version *), by_inode);
	for (size_t first = 0, next = 0; first < count; first = next) {
		while (next < count && version_compare_inodes(files[first], files[next]) == 0)
			next++;
		uint64_t data = files[first]->size - hole_bytes(files[first]);
		uint64_t more = data * (next - first - 1);

		once += data;
		copies += more;
		if (more > worst_bytes) {
			worst = files[first];
			worst_bytes = more;
		}
	}
	if (!worst || copies <= MAX(COPIES_FREE, COPIES_FACTOR * once))
		return 0;
	error_set(error, ERROR_LIMIT, "hard links, such as those to %.600s, would turn %s into %s of separate files",
		  worst->path, format_size(once).text, format_size(once + copies).text);
	return error_hint(error, "remove them, or make them symbolic links");
}

int inflation_fill_holes(const Version *version, uint64_t *filled, Error *error)
{
	if (!may_inflate(version) || (*filled += hole_bytes(version)) <= SPARSE_FILLED_MAX)
		return 0;
	error_set(error, ERROR_LIMIT,
		  "sparse files, such as %.600s, have more than %s of holes, which would have to be written as zeros",
		  version->path, format_size(SPARSE_FILLED_MAX).text);
	return error_hint(error, "remove or ignore them; a publish and 'export --format dir' keep holes");
}
