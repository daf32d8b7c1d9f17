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

/* Shared by the threads that copy. */
typedef struct Intake {
	Checkout *checkout;
	const Caller *caller;
	const char *activity;
	uint64_t total;
	pthread_mutex_t lock; /* for these, the checkout's suspects, and speaking to the caller */
	uint64_t done;
} Intake;

static void suspect(Intake *intake, const Edit *edit)
{
	pthread_mutex_lock(&intake->lock);
	strlist_add(&intake->checkout->watcher.suspects.deep, edit->path);
	pthread_mutex_unlock(&intake->lock);
}

static void warn(Intake *intake, const char *subject, const char *rest)
{
	pthread_mutex_lock(&intake->lock);
	caller_warn(intake->caller, "%s%s", subject, rest);
	pthread_mutex_unlock(&intake->lock);
}

static void advance(Intake *intake, uint64_t bytes)
{
	pthread_mutex_lock(&intake->lock);
	intake->done += bytes;
	caller_progress(intake->caller, intake->activity, intake->done, intake->total);
	pthread_mutex_unlock(&intake->lock);
}

static int drop(Intake *intake, Edit *edit)
{
	edit->fate = EDIT_DROPPED;
	suspect(intake, edit);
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

static int copy_file(Intake *intake, Edit *edit, int directory, int *file, Error *error)
{
	const char *name = path_name(edit->path);

	for (uint64_t tries = 1;; tries++) {
		const Version live = version_of(intake->checkout, edit);
		Error ignored;
		Stamp now;

		int copied = version_create(&live, directory, name, &live.mtime, file, error);
		bool gone = stamp_take(intake->checkout->fd, edit->path, &now, &ignored) < 0 || now.kind != live.kind;
		if (copied < 0 && error->errnum == EACCES) {
			warn(intake, error->message, "; sessions go without it");
			edit->fate = EDIT_DROPPED;
			return 0;
		}
		if (copied < 0)
			return gone || !stamp_matches(&edit->stamp, &now) ? drop(intake, edit) : -1;
		bool faithful = !gone && is_faithful(edit, &now, &live, directory);
		if (faithful || gone || tries == COPY_TRIES_MAX ||
		    (tries > 1 && tries * live.size > COPY_AGAIN_BYTES_MAX)) {
			if (!faithful) {
				edit->stamp.trust = STAMP_RECENT;
				suspect(intake, edit);
			}
			if (!faithful && !gone)
				warn(intake, edit->path, " kept changing while it was copied, so the copy may be torn");
			return 0;
		}
		close_fd(file);
		if (unlinkat(directory, name, 0) < 0)
			return error_errno(error, "cannot copy %s again", edit->path);
		edit->stamp = now;
	}
}

static bool link_file(Intake *intake, Edit *edit, int directory)
{
	_cleanup_close_ int from = open_parent_beneath(intake->checkout->fd, edit->path);
	const char *name = path_name(edit->path);
	struct stat status;

	if (from < 0 || linkat(from, name, directory, name, 0) < 0)
		return false;
	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode)) {
		unlinkat(directory, name, 0);
		return false;
	}
	edit->stamp = stamp_from_stat(&status);
	edit->stamp.trust = STAMP_LINKED;
	return true;
}

static int take_file(void *intake, void *item, int directory, int *file, Error *error)
{
	Edit *edit = item;

	advance(intake, edit->stamp.size);
	if (edit->fate == EDIT_LINK && link_file(intake, edit, directory))
		return 0;
	return copy_file(intake, edit, directory, file, error);
}

static int put_edit(LayerWriter *writer, const Checkout *checkout, Edit *edit, Error *error)
{
	const Version live = version_of(checkout, edit);

	if (version_has_content(&live))
		return layer_book(writer, edit->path, live.size, edit, error);
	return layer_put(writer, edit->path, &live, TIME_KEPT, error);
}

int intake_write(Stack *stack, Checkout *checkout, Tree *seen, const Caller *caller, EditList *edits, LayerId *id,
		 Error *error)
{
	_cleanup_layer_ LayerWriter writer = { 0 };
	Intake intake = {
		.checkout = checkout,
		.caller = caller,
		.activity = seen ? "Taking in the checkout's changes" : "Taking the first snapshot",
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	size_t wanted = 0;

	ARRAY_FOREACH(edit, edits) {
		wanted += edit_is_taken_in(edit);
		intake.total += edit_is_taken_in(edit) ? edit->stamp.size : 0;
	}
	*id = 0;
	if (seen && wanted == 0)
		return 0;
	if (layer_begin(&writer, stack, seen, error) < 0)
		return -1;
	writer.snapshot = !seen;
	ARRAY_FOREACH(edit, edits)
		if (edit_is_taken_in(edit) && put_edit(&writer, checkout, edit, error) < 0)
			return -1;
	if (IN_PHASE(caller, "copy", layer_fill(&writer, take_file, &intake, error)) < 0)
		return -1;
	return layer_commit(&writer, id, error);
}
