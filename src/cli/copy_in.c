/* Copies from the host into a session. */
#include "src/base/base64.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/cli/copy.h"

static int change(Copy *copy, OperationId operation, Json *params, Error *error)
{
	_cleanup_json_ Json *result = copy_call(copy, operation, params, error);

	return result ? 0 : -1;
}

static Json *write_params(const Copy *copy, const char *path, const char *as, const char *data, size_t size)
{
	_cleanup_(buffer_clear) Buffer encoded = { 0 };
	Json *params = copy_params(copy, path);

	base64_encode(&encoded, data, size);
	json_set_string(params, "content", buffer_text(&encoded));
	json_set_string(params, "encoding", "base64");
	json_set_string(params, "as", as);
	return params;
}

static int send_file(Copy *copy, const char *from, const char *to, const struct stat *status, Error *error)
{
	_cleanup_close_ int fd = open(from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	_cleanup_free_ char *piece = xmalloc(COPY_PIECE);
	off_t done = 0;

	for (bool last = false; !last;) {
		ssize_t size = fd < 0 ? -1 : read(fd, piece, COPY_PIECE);
		if (size < 0)
			return error_errno(error, "cannot read %s", from);
		Json *params = write_params(copy, to, done == 0 ? "new_file" : "appendix", piece, (size_t)size);
		done += size;
		last = size == 0 || done >= status->st_size;
		/* Only now, since the mode may forbid writing. */
		if (last)
			json_set_integer(params, "mode", status->st_mode & ACCESSPERMS);
		if (change(copy, OPERATION_FILE_WRITE, params, error) < 0)
			return -1;
	}
	copy->bytes += done;
	return 0;
}

static int send_link(Copy *copy, const char *from, const char *to, Error *error)
{
	_cleanup_free_ char *target = read_link(AT_FDCWD, from);

	if (!target)
		return error_errno(error, "cannot read %s", from);
	return change(copy, OPERATION_FILE_WRITE, write_params(copy, to, "link", target, strlen(target)), error);
}

static int send_entry(Copy *copy, const char *from, const char *to, unsigned depth, Error *error);

static int send_directory(Copy *copy, const char *from, const char *to, mode_t mode, unsigned depth, Error *error)
{
	_cleanup_close_ int fd = open(from, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (fd < 0 || list_directory(fd, &names) < 0)
		return error_errno(error, "cannot list %s", from);
	if (copy_check_depth(from, depth, error) < 0 ||
	    change(copy, OPERATION_FILE_MKDIR, copy_params(copy, to), error) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child_from = path_join(from, *name);
		_cleanup_free_ char *child_to = path_join(to, *name);

		if (send_entry(copy, child_from, child_to, depth + 1, error) < 0)
			return -1;
	}
	Json *params = copy_params(copy, to);
	json_set_integer(params, "mode", mode & ACCESSPERMS);
	return change(copy, OPERATION_FILE_MKDIR, params, error);
}

static int send_entry(Copy *copy, const char *from, const char *to, unsigned depth, Error *error)
{
	struct stat status;

	if (lstat(from, &status) < 0)
		return error_errno(error, "cannot copy %s", from);
	if (S_ISDIR(status.st_mode))
		return send_directory(copy, from, to, status.st_mode, depth, error);
	if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
		return copy_skip(copy, from);
	copy->files++;
	return S_ISLNK(status.st_mode) ? send_link(copy, from, to, error) : send_file(copy, from, to, &status, error);
}

int copy_in(Copy *copy, const char *source, const char *destination, Error *error)
{
	_cleanup_free_ char *inside = path_join(destination, ".");
	_cleanup_json_ Json *directory = copy_call(copy, OPERATION_FILE_STAT, copy_params(copy, inside), error);

	if (!directory && error->code != ERROR_NOT_FOUND)
		return -1;
	_cleanup_free_ char *name = copy_name(source);
	_cleanup_free_ char *to = path_join(destination, directory || text_ends_with(destination, "/") ? name : "");
	return send_entry(copy, source, to, 0, error);
}
