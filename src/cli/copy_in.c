/* Copies from the host into a session. A file or link appears whole, by a rename. */
#include <signal.h>

#include "src/base/base64.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/sparse.h"
#include "src/base/text.h"
#include "src/cli/copy.h"

/* A signal that is put off until the staged file is removed. */
static volatile sig_atomic_t ending_signal;

static void note_signal(int number)
{
	ending_signal = number;
}

/* Each is caught once, so a second Ctrl-C ends even a call that hangs. One that we inherited ignored stays so. */
static void handle_ending_signals(void (*handler)(int))
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	const struct sigaction action = { .sa_handler = handler, .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };
	struct sigaction old;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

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

	if (fd >= 0 && sparse_hole_bytes(fd, (uint64_t)status->st_size) > SPARSE_FILLED_MAX) {
		error_set(error, ERROR_LIMIT, "cannot copy %.600s: it has more than %s of holes, which cp would fill",
			  from, format_size(SPARSE_FILLED_MAX).text);
		return error_hint(error, "give it to the session with --bind-ro, and copy it there");
	}
	for (bool last = false; !last;) {
		if (ending_signal)
			return error_set(error, ERROR_CANCELLED, "interrupted");
		ssize_t size = fd < 0 ? -1 : pread(fd, piece, COPY_PIECE, done);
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

static int put_in_place(Copy *copy, const char *staged, const char *to, Error *error)
{
	Json *params = copy_params(copy, staged);

	json_set_string(params, "new_path", to);
	json_set_boolean(params, "overwrite", true);
	return change(copy, OPERATION_FILE_RENAME, params, error);
}

static int send_file_or_link(Copy *copy, const char *from, const char *to, const struct stat *status, Error *error)
{
	_cleanup_free_ char *parent = path_parent(to);
	_cleanup_free_ char *name = xasprintf(".ephrun-cp-%s", random_hex(12).text);
	_cleanup_free_ char *staged = path_join(parent, name);
	Error ignored;

	handle_ending_signals(note_signal);
	int result = S_ISLNK(status->st_mode) ? send_link(copy, from, staged, error)
					      : send_file(copy, from, staged, status, error);
	if (result == 0)
		result = put_in_place(copy, staged, to, error);
	if (result < 0)
		change(copy, OPERATION_FILE_REMOVE, copy_params(copy, staged), &ignored);
	handle_ending_signals(SIG_DFL);
	if (ending_signal)
		raise(ending_signal);
	copy->files++;
	return result < 0 ? error_context(error, "cannot copy to %.400s", to) : 0;
}

/* 1 if @path in the session is a directory, or a link to one. */
static int is_session_directory(Copy *copy, const char *path, Error *error)
{
	_cleanup_free_ char *inside = path_join(path, ".");
	_cleanup_json_ Json *status = copy_call(copy, OPERATION_FILE_STAT, copy_params(copy, inside), error);

	if (status)
		return 1;
	return error->code == ERROR_NOT_FOUND ? 0 : -1;
}

static int send_entry(Copy *copy, const char *from, const char *to, unsigned depth, Error *error);

/* A directory that is there already keeps its mode. */
static int send_directory(Copy *copy, const char *from, const char *to, mode_t mode, unsigned depth, Error *error)
{
	_cleanup_close_ int fd = open(from, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (fd < 0 || list_directory(fd, &names) < 0)
		return error_errno(error, "cannot list %s", from);
	int existed = is_session_directory(copy, to, error);
	if (existed < 0 || copy_check_depth(from, depth, error) < 0 ||
	    (!existed && change(copy, OPERATION_FILE_MKDIR, copy_params(copy, to), error) < 0))
		return -1;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child_from = path_join(from, *name);
		_cleanup_free_ char *child_to = path_join(to, *name);

		if (send_entry(copy, child_from, child_to, depth + 1, error) < 0)
			return -1;
	}
	if (existed)
		return 0;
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
	return send_file_or_link(copy, from, to, &status, error);
}

int copy_in(Copy *copy, const char *source, const char *destination, Error *error)
{
	int directory = is_session_directory(copy, destination, error);

	if (directory < 0)
		return -1;
	_cleanup_free_ char *name = copy_name(source);
	_cleanup_free_ char *to = path_join(destination, directory || text_ends_with(destination, "/") ? name : "");
	return send_entry(copy, source, to, 0, error);
}
