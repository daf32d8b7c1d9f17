#include "src/supervisor/export/destination.h"

#include <stdio.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/manage/confine.h"

void destination_clear(Destination *destination)
{
	if (destination->partial)
		remove_tree(destination->parent, destination->partial);
	close_fd(&destination->parent);
	free(destination->partial);
	free(destination->path);
}

static int check_place(const Request *request, const char *path, Error *error)
{
	_cleanup_free_ char *state = path_real(request->supervisor->instance.state_directory);

	if (!state)
		return error_errno(error, "cannot find ephrun's state directory");
	if (path_below(path, state) || path_below(state, path) || path_has_part(path, ".git")) {
		error_set(error, ERROR_FORBIDDEN, "%s is or holds a place where ephrun or git keeps its own files",
			  path);
		return error_hint(error, "choose another destination");
	}
	if (request->sandbox->has_checkout && path_below(request->sandbox->path, path)) {
		error_set(error, ERROR_USAGE, "%s is the checkout, or holds it", path);
		return error_hint(error, "'ephrun apply' writes published work to the checkout");
	}
	return confine_path(request, path, error);
}

/* A session's link in the checkout, which an apply may have put there, must not choose where its files go. */
static int check_links(const Request *request, const char *parent, Error *error)
{
	const char *inner = request->sandbox->has_checkout ? path_below(parent, request->sandbox->path) : NULL;
	_cleanup_close_ int root = inner ? open(request->sandbox->path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	_cleanup_close_ int fd = root < 0 ? -1 : open_beneath(root, inner, O_PATH | O_DIRECTORY, 0);

	if (root < 0 || fd >= 0 || errno == ENOENT)
		return 0;
	error_errno(error, "cannot reach %s without following a link of the project's", parent);
	return error_hint(error, "give the real path");
}

int destination_open(Destination *destination, const Request *request, bool directory, Error *error)
{
	const char *given = json_get_string(request->params, "dest");
	struct stat status;

	if (!*given || text_equal(given, "-") || (*given != '/' && !request->directory))
		return error_set(error, ERROR_USAGE, "the destination must be a path");
	_cleanup_free_ char *path = path_absolute(request->directory ? request->directory : "/", given);
	_cleanup_free_ char *parent = path_parent(path);
	if (confine_path(request, path, error) < 0 || check_links(request, parent, error) < 0)
		return -1;
	_cleanup_free_ char *real = path_real(parent);
	if (!real)
		return error_errno(error, "cannot use the directory %s", parent);
	destination->path = path_absolute(real, path_name(path));
	if (check_place(request, destination->path, error) < 0)
		return -1;
	_cleanup_close_ int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0 || (destination->parent = open_beneath(root, real + 1, O_PATH | O_DIRECTORY, 0)) < 0)
		return error_errno(error, "cannot use the directory %s", real);
	destination->force = json_get_boolean(request->params, "force");
	destination->exists = fstatat(destination->parent, path_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0;
	destination->partial = xasprintf(".ephrun-export-%s", random_hex(8).text);
	if (!destination->exists ||
	    (directory ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode) && destination->force))
		return 0;
	error_set(error, ERROR_EXISTS, "%s exists", destination->path);
	return error_hint(error, "choose another name%s",
			  !directory && S_ISREG(status.st_mode) ? ", or give --force" : "");
}

int destination_commit(const Destination *destination, Error *error)
{
	const char *name = path_name(destination->path);
	int parent = destination->parent;

	if (renameat2(parent, destination->partial, parent, name, destination->exists ? 0 : RENAME_NOREPLACE) == 0)
		return 0;
	/* Network file systems know no flags. */
	if (errno == EINVAL && faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0 &&
	    renameat(parent, destination->partial, parent, name) == 0)
		return 0;
	return error_errno(error, "cannot write %s", destination->path);
}
