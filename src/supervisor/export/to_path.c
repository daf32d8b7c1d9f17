/* `export --format`: a directory, an archive or a patch. What is new is made under another name, and then renamed. */
#include <stdio.h>

#include "overlay/export/directory.h"
#include "overlay/export/spool.h"
#include "overlay/merge/patch.h"
#include "overlay/merge/renames.h"
#include "overlay/unapplied.h"
#include "runtime/image/tool.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/export/export.h"
#include "src/supervisor/manage/confine.h"

#define EXPORTED_PATCH_MAX (1024 * MIB)

typedef struct Destination {
	char *path; /* with no link above its last part */
	int parent;
	char *partial; /* its name there until it is whole */
	bool exists;
	bool force;
} Destination;

static void destination_clear(Destination *destination)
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
	if (path_below(request->sandbox->path, path)) {
		error_set(error, ERROR_USAGE, "%s is the checkout, or holds it", path);
		return error_hint(error, "'ephrun apply' writes published work to the checkout");
	}
	return confine_path(request, path, error);
}

/* A session's link in the checkout, which an apply may have put there, must not choose where its files go. */
static int check_links(const Request *request, const char *parent, Error *error)
{
	const char *inner = path_below(parent, request->sandbox->path);
	_cleanup_close_ int root = inner ? open(request->sandbox->path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	_cleanup_close_ int fd = root < 0 ? -1 : open_beneath(root, inner, O_PATH | O_DIRECTORY, 0);

	if (root < 0 || fd >= 0 || errno == ENOENT)
		return 0;
	error_errno(error, "cannot reach %s without following a link of the project's", parent);
	return error_hint(error, "give the real path");
}

static int destination_open(Destination *destination, const Request *request, bool directory, Error *error)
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

static int destination_commit(const Destination *destination, Error *error)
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

static int write_directory(const Destination *destination, const ChangeSet *changes, Error *error)
{
	const char *name = destination->exists ? path_name(destination->path) : destination->partial;

	if (!destination->exists && mkdirat(destination->parent, name, 0755) < 0)
		return error_errno(error, "cannot make %s", destination->path);
	_cleanup_close_ int fd = open_beneath(destination->parent, name, O_RDONLY | O_DIRECTORY, 0);
	if (fd < 0)
		return error_errno(error, "cannot open %s", destination->path);
	if (directory_receive(fd, changes, destination->force, error) < 0)
		return error_context(error, "%s", destination->path);
	return destination->exists ? 0 : destination_commit(destination, error);
}

static int keep_waiting(_unused_ void *context, _unused_ Buffer *output, _unused_ Error *error)
{
	return 0;
}

/* Gives a descriptor. It lies in the store, or if that is full, with no name on the destination's disk. */
static int write_spool(const Export *export, const Destination *destination, const ChangeSet *changes, Error *error)
{
	_cleanup_free_ char *path = path_join(export->scratch, "spool");
	_cleanup_close_ int spool = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if ((spool < 0 ? error_errno(error, "cannot make %s", path) : spool_write(spool, changes, error)) == 0)
		return TAKE_FD(spool);
	if (error->code != ERROR_NO_SPACE)
		return -1;
	close_fd(&spool);
	unlink(path);
	spool = openat(destination->parent, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
	return spool < 0 || spool_write(spool, changes, error) < 0 ? -1 : TAKE_FD(spool);
}

static int write_archive(const Export *export, const Destination *destination, const char *format,
			 const ChangeSet *changes, int fd, Error *error)
{
	_cleanup_close_ int spool = write_spool(export, destination, changes, error);
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList environment = { 0 };
	_cleanup_(buffer_clear) Buffer complaint = { 0 };

	if (spool >= 0 && lseek(spool, 0, SEEK_SET) < 0)
		return error_errno(error, "cannot read the changes back");
	char *program = spool < 0 ? NULL : instance_find_program("ephrun-pack", error);
	if (!program)
		return -1;
	strlist_take(&argv, program);
	strlist_add(&argv, format);
	strlist_take(&environment, xasprintf("PATH=%s", request_variable(export->request, "PATH")));
	const Tool tool = { &argv,	    &environment,	  export->scratch,	.passed = fd,
			    .input = spool, .joins_stderr = true, .watch = keep_waiting };
	int status = tool_run(&tool, &complaint, error);
	if (status <= 0)
		return status;
	return error_set(error, ERROR_FAILED, "cannot write the archive: %.*s",
			 (int)strcspn(buffer_text(&complaint), "\n"), complaint.size ? complaint.data : "");
}

static int write_single(const Export *export, const Destination *destination, const char *format,
			const ChangeSet *changes, Error *error)
{
	_cleanup_close_ int fd =
		open_beneath(destination->parent, destination->partial, O_WRONLY | O_CREAT | O_EXCL, 0644);
	_cleanup_(buffer_clear) Buffer patch = { 0 };

	if (fd < 0)
		return error_errno(error, "cannot write %s", destination->path);
	if ((text_equal(format, "patch") ? patch_write(changes, &(StringList){ 0 }, EXPORTED_PATCH_MAX, &patch, error)
					 : write_archive(export, destination, format, changes, fd, error)) < 0)
		return -1;
	if (write_all(fd, buffer_text(&patch), patch.size) < 0 || fsync(fd) < 0)
		return error_errno(error, "cannot write %s", destination->path);
	return destination_commit(destination, error);
}

static int find_changes(Export *export, Unapplied *found, Error *error)
{
	_cleanup_(strlist_clear) StringList conflicts = { 0 };
	const Stack *stack = export->work.past.stack;

	if (!export->name) {
		HOLD_STACK(export->request);
		return unapplied_find(stack, &stack->state, NULL, found, error) < 0
			       ? -1
			       : renames_detect(&found->changes, error);
	}
	if (work_join(&export->work, &found->changes, &conflicts, error) < 0)
		return -1;
	return conflicts.count ? export_refuse(export, &conflicts, error) : 0;
}

int export_to_path(Export *export, Error *error)
{
	Request *request = export->request;
	const char *asked = json_get_string(request->params, "format");
	const char *format = asked ? asked : "dir";
	bool directory = text_equal(format, "dir");
	_cleanup_(destination_clear) Destination destination = { .parent = -1 };
	_cleanup_(unapplied_clear) Unapplied found = { 0 };
	int64_t written = 0;
	int64_t deleted = 0;

	if (destination_open(&destination, request, directory, error) < 0 || find_changes(export, &found, error) < 0 ||
	    (directory ? write_directory(&destination, &found.changes, error)
		       : write_single(export, &destination, format, &found.changes, error)) < 0)
		return -1;
	ARRAY_FOREACH(change, &found.changes) {
		written += version_has_content(&change->after);
		deleted += version_has_content(&change->before) && !version_has_content(&change->after);
	}
	if (found.changes.count == 0)
		caller_warn(&request->caller, "the export is empty: %s",
			    export->name ? "the session has changed nothing" : "no published work waits to be applied");
	if (directory && !destination.exists && deleted > 0)
		caller_warn(&request->caller, "a new directory cannot show deletions; a tar or a patch does");
	json_set_string(request->result, "format", format);
	json_set_string(request->result, "dest", destination.path);
	json_set_integer(request->result, "files_written", written);
	json_set_integer(request->result, "files_deleted", deleted);
	return 0;
}
