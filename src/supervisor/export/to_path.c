/* `export --format`: a directory, an archive or a patch. */
#include "overlay/export/directory.h"
#include "overlay/export/spool.h"
#include "overlay/merge/patch.h"
#include "overlay/merge/renames.h"
#include "overlay/unapplied.h"
#include "runtime/image/tool.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/export/destination.h"
#include "src/supervisor/export/export.h"

#define EXPORTED_PATCH_MAX (1024 * MIB)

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
