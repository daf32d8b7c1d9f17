#include "overlay/saved.h"

#include <inttypes.h>

#include "overlay/durable.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"

static int save(int root, const Change *change, Error *error)
{
	_cleanup_free_ char *parent = path_parent(change->path);
	_cleanup_close_ int directory =
		make_directories(root, parent, 0700) < 0 ? -1 : open_beneath(root, parent, O_PATH | O_DIRECTORY, 0);

	if (directory < 0)
		return error_errno(error, "cannot save a copy of %s", change->path);
	/* One operation may save a path twice. */
	if (faccessat(directory, path_name(change->path), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	return version_create(&change->before, directory, path_name(change->path), &change->before.mtime, NULL, error);
}

int saved_write(const Stack *stack, const ChangeSet *changes, const StringList *paths, char **directory, Error *error)
{
	_cleanup_(strlist_clear) StringList parents = { 0 };
	_cleanup_close_ int root = -1;

	ARRAY_FOREACH(change, changes) {
		if (!version_has_content(&change->before) || !strlist_covers_path(paths, change->path))
			continue;
		if (!*directory)
			*directory =
				xasprintf("%s/saved/%" PRId64 "-%s", stack->directory, wall_ms(), random_hex(4).text);
		if (root < 0 && (make_directories(AT_FDCWD, *directory, 0700) < 0 ||
				 (root = open(*directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0))
			return error_errno(error, "cannot make %s", *directory);
		if (save(root, change, error) < 0)
			return -1;
	}
	strlist_add(&parents, "saved");
	if (root >= 0 && (durable_wait_tree(root) < 0 || durable_wait(stack->fd, &parents) < 0))
		return error_errno(error, "cannot write %s", *directory);
	return 0;
}

int saved_expire(const Stack *stack, int64_t before_ms, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (stack_list(stack, "saved", &names, error) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *path = path_join("saved", *name);

		if (strtoll(*name, NULL, 10) <= before_ms)
			stack_trash(stack, path);
	}
	return 0;
}
