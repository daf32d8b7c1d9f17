#include "overlay/git/manifest.h"

#include <inttypes.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define MANIFEST_FORMAT 1
#define MANIFEST_SIZE_MAX (64 * MIB)

void manifest_clear(Manifest *manifest)
{
	ARRAY_FOREACH(repository, manifest) {
		free(repository->path);
		free(repository->own);
		free(repository->common);
		free(repository->store);
	}
	free(manifest->items);
	*manifest = (Manifest){ 0 };
}

int manifest_write(const Manifest *manifest, const char *directory, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, MANIFEST_FILE);
	_cleanup_(buffer_clear) Buffer bytes = { 0 };

	buffer_put_u32(&bytes, MANIFEST_FORMAT);
	ARRAY_FOREACH(repository, manifest) {
		buffer_put_string(&bytes, repository->path);
		buffer_put_string(&bytes, repository->own);
		buffer_put_string(&bytes, repository->common);
		buffer_put_string(&bytes, repository->store);
	}
	if (write_file(AT_FDCWD, path, bytes.data, bytes.size, 0644) < 0)
		return error_errno(error, "cannot write %s", path);
	return 0;
}

int manifest_read(Manifest *manifest, const char *directory, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, MANIFEST_FILE);
	_cleanup_(buffer_clear) Buffer bytes = { 0 };

	if (read_file(AT_FDCWD, path, MANIFEST_SIZE_MAX, &bytes) < 0)
		return error_errno(error, "cannot read %s", path);
	Reader reader = { .data = bytes.data, .size = bytes.size };
	bool known = reader_u32(&reader) == MANIFEST_FORMAT;
	while (known && reader.size > 0 && !reader.failed) {
		GitRepository *repository = ARRAY_PUSH(manifest);

		repository->path = xstrdup(reader_string(&reader));
		repository->own = xstrdup(reader_string(&reader));
		repository->common = xstrdup(reader_string(&reader));
		repository->store = xstrdup(reader_string(&reader));
	}
	if (known && !reader.failed)
		return 0;
	manifest_clear(manifest);
	return error_set(error, ERROR_FAILED, "%s is damaged, or from a newer ephrun", path);
}

static int compare_with_path(const void *path, const void *repository)
{
	return path_compare(path, ((const GitRepository *)repository)->path);
}

const GitRepository *manifest_find(const Manifest *manifest, const char *path)
{
	if (manifest->count == 0)
		return NULL;
	return bsearch(path, manifest->items, manifest->count, sizeof(GitRepository), compare_with_path);
}

const GitRepository *manifest_around(const Manifest *manifest, const char *path)
{
	_cleanup_free_ char *prefix = xstrdup(path);
	const GitRepository *found = NULL;

	do {
		path_strip_last(prefix);
		found = manifest_find(manifest, prefix);
	} while (!found && *prefix);
	return found;
}

char *layer_file(const char *directory, const char *path, const char *name)
{
	return xasprintf("%s/tree%s%s%s%s", directory, *path ? "/" : "", path, *name ? "/" : "", name);
}

char *layer_listing_file(const char *directory, const GitRepository *repository, ListingKind kind)
{
	return xasprintf("%s/%016" PRIx64 ".%s", directory, hash_text(HASH_START, repository->path),
			 kind == LISTING_INDEX ? "index" : "head");
}
