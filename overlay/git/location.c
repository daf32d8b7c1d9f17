#include "overlay/git/location.h"

#include <limits.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

void git_location_clear(GitLocation *location)
{
	free(location->own);
	free(location->common);
	*location = (GitLocation){ 0 };
}

/* The real path that the line in @file names after @prefix, relative to @directory. Else NULL and errno. */
static char *follow_pointer(const char *file, const char *prefix, const char *directory)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (read_file(AT_FDCWD, file, PATH_MAX, &text) < 0)
		return NULL;
	while (text.size > 0 && strchr("\r\n", text.data[text.size - 1]))
		buffer_truncate(&text, text.size - 1);
	const char *target = text_after(buffer_text(&text), prefix);
	if (!target || !*target) {
		errno = EINVAL;
		return NULL;
	}
	_cleanup_free_ char *joined = path_join(*target == '/' ? "" : directory, target);
	return path_real(joined);
}

int git_locate_directory(const char *own, GitLocation *location, Error *error)
{
	_cleanup_free_ char *pointer = path_join(own, "commondir");
	char *common = access(pointer, F_OK) == 0 ? follow_pointer(pointer, "", own) : xstrdup(own);

	if (!common)
		return error_errno(error, "cannot follow %s", pointer);
	*location = (GitLocation){ .own = xstrdup(own), .common = common };
	return 0;
}

int git_locate(const char *directory, GitLocation *location, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, ".git");
	struct stat status;

	if (stat(path, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : error_errno(error, "cannot look at %s", path);
	_cleanup_free_ char *own =
		S_ISDIR(status.st_mode) ? path_real(path) : follow_pointer(path, "gitdir: ", directory);
	if (!own)
		return error_errno(error, "cannot follow %s to its repository", path);
	_cleanup_free_ char *head = path_join(own, "HEAD");
	if (lstat(head, &status) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot look at %s", head);
	return git_locate_directory(own, location, error) < 0 ? -1 : 1;
}
