#include "overlay/intake.h"

#include "overlay/layer.h"
#include "src/base/file.h"
#include "src/base/path.h"

/* A file that is written all the time is taken as it is after this many tries, or fewer if it is large. */
#define COPY_TRIES_MAX 20
#define COPY_AGAIN_BYTES_MAX (256 * MIB)

static Version version_of(const Checkout *checkout, const Edit *edit)
{
	return (Version){
		.kind = edit->stamp.kind,
		.mode = edit->stamp.mode,
		.size = edit->stamp.size,
		.mtime = stamp_mtime(&edit->stamp),
		.device = checkout->status.st_dev,
		.inode = edit->stamp.inode,
		.root = checkout->fd,
		.path = edit->path,
	};
}

int intake_sift(const Checkout *checkout, Tree *seen, EditList *edits, Error *error)
{
	ARRAY_FOREACH(edit, edits) {
		_cleanup_(version_clear) Version known = { 0 };
		const Version live = version_of(checkout, edit);
		Error unreadable;

		if (tree_find(seen, edit->path, &known, error) < 0)
			return -1;
		bool same_time = known.mtime.tv_sec == live.mtime.tv_sec && known.mtime.tv_nsec == live.mtime.tv_nsec;
		if (!(same_time || edit->same_stamp) || version_equal(&known, &live, &unreadable) != 1)
			continue;
		edit->fate = EDIT_STAMP_ONLY;
		if (version_has_content(&live) && known.inode == live.inode && known.device == live.device)
			edit->stamp.trust = STAMP_LINKED;
	}
	return 0;
}

typedef struct Intake {
	Checkout *checkout;
	const Caller *caller;
	LayerWriter writer;
	Error *error;
} Intake;

static int drop(Intake *intake, Edit *edit)
{
	edit->fate = EDIT_DROPPED;
	strlist_add(&intake->checkout->watcher.suspects.deep, edit->path);
	return 0;
}

/* Whether the copy is of one moment: the file's stamp has not moved, or for a recent one, its bytes. */
static bool is_faithful(const Edit *edit, const Stamp *now, const Version *live, int directory)
{
	Version copy = {
		.kind = live->kind, .size = live->size, .root = directory, .path = (char *)path_name(edit->path)
	};
	Error ignored;

	if (!stamp_matches(&edit->stamp, now))
		return false;
	return edit->stamp.trust != STAMP_RECENT || version_same_content(live, &copy, &ignored) == 1;
}

static int copy_file(Intake *intake, Edit *edit, int directory)
{
	const char *name = path_name(edit->path);

	for (uint64_t tries = 1;; tries++) {
		const Version live = version_of(intake->checkout, edit);
		_cleanup_close_ int file = -1;
		Error ignored;
		Stamp now;

		int copied = version_create(&live, directory, name, &live.mtime, &file, intake->error);
		bool gone = stamp_take(intake->checkout->fd, edit->path, &now, &ignored) < 0 || now.kind != live.kind;
		if (copied < 0 && intake->error->errnum == EACCES) {
			caller_warn(intake->caller, "%s; sessions go without it", intake->error->message);
			edit->fate = EDIT_DROPPED;
			return 0;
		}
		if (copied < 0)
			return gone || !stamp_matches(&edit->stamp, &now) ? drop(intake, edit) : -1;
		bool faithful = !gone && is_faithful(edit, &now, &live, directory);
		if (faithful || gone || tries == COPY_TRIES_MAX ||
		    (tries > 1 && tries * live.size > COPY_AGAIN_BYTES_MAX)) {
			layer_note(&intake->writer, live.size, &file);
			if (!faithful) {
				edit->stamp.trust = STAMP_RECENT;
				strlist_add(&intake->checkout->watcher.suspects.deep, edit->path);
			}
			if (!faithful && !gone)
				caller_warn(intake->caller,
					    "%s kept changing while it was copied, so the copy may be torn",
					    edit->path);
			return 0;
		}
		if (unlinkat(directory, name, 0) < 0)
			return error_errno(intake->error, "cannot copy %s again", edit->path);
		edit->stamp = now;
	}
}

static bool link_file(Intake *intake, Edit *edit, int directory)
{
	_cleanup_close_ int from = open_parent_beneath(intake->checkout->fd, edit->path);
	const char *name = path_name(edit->path);
	struct stat status;
	int no_file = -1;

	if (from < 0 || linkat(from, name, directory, name, 0) < 0)
		return false;
	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode)) {
		unlinkat(directory, name, 0);
		return false;
	}
	edit->stamp = stamp_from_stat(&status);
	edit->stamp.trust = STAMP_LINKED;
	layer_note(&intake->writer, edit->stamp.size, &no_file);
	return true;
}

static int take_edit(Intake *intake, Edit *edit)
{
	const Version live = version_of(intake->checkout, edit);

	if (!version_has_content(&live))
		return layer_put(&intake->writer, edit->path, &live, TIME_KEPT, intake->error);
	int directory = layer_enter(&intake->writer, edit->path, intake->error);
	if (directory < 0)
		return -1;
	if (edit->fate == EDIT_LINK && link_file(intake, edit, directory))
		return 0;
	return copy_file(intake, edit, directory);
}

int intake_write(Stack *stack, Checkout *checkout, Tree *seen, const Caller *caller, EditList *edits, LayerId *id,
		 Error *error)
{
	const char *message = seen ? "Taking in the checkout's changes" : "Taking the first snapshot";
	Intake intake = { .checkout = checkout, .caller = caller, .error = error };
	uint64_t total = 0;
	uint64_t done = 0;
	size_t wanted = 0;

	ARRAY_FOREACH(edit, edits) {
		wanted += edit_is_taken_in(edit);
		total += edit_is_taken_in(edit) ? edit->stamp.size : 0;
	}
	*id = 0;
	if (seen && wanted == 0)
		return 0;
	int result = layer_begin(&intake.writer, stack, seen, error);
	for (size_t i = 0; i < edits->count && result == 0; i++) {
		if (!edit_is_taken_in(&edits->items[i]))
			continue;
		done += edits->items[i].stamp.size;
		result = take_edit(&intake, &edits->items[i]);
		caller_progress(caller, message, done, total);
	}
	if (result == 0)
		result = layer_commit(&intake.writer, id, error);
	layer_abort(&intake.writer);
	return result;
}
