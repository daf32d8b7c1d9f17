#include "runtime/init/renamer.h"

#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "runtime/init/confine.h"
#include "runtime/init/filters.h"
#include "runtime/init/image.h"
#include "runtime/init/ownership.h"
#include "runtime/init/place.h"
#include "runtime/init/rebuild.h"
#include "src/base/file.h"
#include "src/base/path.h"

/* From Linux 6.6: caller and listener hand one CPU back and forth. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIFY_SYNC_WAKE_UP 1UL
/* The session can kill a worker; the next one finishes its work. */
#define ATTEMPTS_MAX 8

void renamer_init(Renamer *renamer, int listener, int session, bool durable)
{
	*renamer = (Renamer){ .listener = listener, .session = session, .durable = durable };
	if (listener >= 0)
		ioctl(listener, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
}

static bool is_directory(const Place *place)
{
	return place->exists && S_ISDIR(place->status.st_mode);
}

static int stat_in_session(const char *path, struct stat *status)
{
	return image_root() < 0 ? lstat(path, status) : stat_beneath(image_root(), path + 1, status);
}

/* Adds the directory at @place, by its path in our own view, if a lower layer may have a part in it. */
static void consider(const Place *place, StringList *paths)
{
	const struct timespec same[2] = { place->status.st_atim, { .tv_nsec = UTIME_OMIT } };
	struct statfs system;
	struct stat now;
	struct stat ours;

	if (!is_directory(place) || fstatfs(place->parent, &system) < 0 || system.f_type != OVERLAYFS_SUPER_MAGIC)
		return;
	/* Once it is copied up, overlayfs gives such a directory a link count of 1. */
	if (utimensat(place->parent, place->name, same, AT_SYMLINK_NOFOLLOW) < 0 ||
	    fstatat(place->parent, place->name, &now, AT_SYMLINK_NOFOLLOW) < 0 || now.st_nlink != 1)
		return;
	/* The caller may have a mount namespace of its own, in which the path means something else. */
	_cleanup_free_ char *parent = fd_real_path(place->parent);
	_cleanup_free_ char *path = parent ? path_join(parent, place->name) : NULL;
	if (path && stat_in_session(path, &ours) == 0 && ours.st_dev == now.st_dev && ours.st_ino == now.st_ino)
		strlist_take(paths, TAKE_POINTER(path));
}

static bool may_change(const Place *place)
{
	return faccessat(place->parent, ".", W_OK | X_OK, AT_EACCESS) == 0;
}

/* Finds the directories that have to be rebuilt for @call. A call that is bound to fail gets none. */
static void examine(const struct seccomp_notif *call, StringList *paths)
{
	_cleanup_(place_clear) Place from = { .parent = -1 };
	_cleanup_(place_clear) Place to = { .parent = -1 };
	const WatchedCall *form = filter_find_call(filter_rename_calls, call->data.arch, call->data.nr);
	const __u64 *arguments = call->data.args;

	if (!form)
		return;
	bool at = form->has_directories;
	unsigned flags = form->has_flags ? (unsigned)arguments[4] : 0;
	if (!place_find((pid_t)call->pid, at ? (int)arguments[0] : AT_FDCWD, arguments[at ? 1 : 0], &from) ||
	    !from.exists || (!is_directory(&from) && !(flags & RENAME_EXCHANGE)))
		return;
	if (!place_find((pid_t)call->pid, at ? (int)arguments[2] : AT_FDCWD, arguments[at ? 3 : 1], &to) ||
	    mount_id(from.parent, "") != mount_id(to.parent, "") || !may_change(&from) || !may_change(&to))
		return;
	if (flags & RENAME_EXCHANGE ? !to.exists : to.exists && ((flags & RENAME_NOREPLACE) || !is_directory(&to)))
		return;
	consider(&from, paths);
	if (flags & RENAME_EXCHANGE)
		consider(&to, paths);
}

static void let_through(const Renamer *renamer, const struct seccomp_notif *call)
{
	struct seccomp_notif_resp answer = { .id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

	ioctl(renamer->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

/* A process of its own, since copying may take minutes; and init, being under the filter, could not rename. */
_Noreturn static void work(const Renamer *renamer, const StringList *paths)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	/* Copies of the commands' pipes would keep them from ending. */
	if (image_enter() < 0 || dup2(renamer->session, STDIN_FILENO) < 0 ||
	    syscall(SYS_close_range, STDERR_FILENO + 1, UINT_MAX, 0) < 0 || confine_override_modes() < 0 ||
	    rebuild_recover(STDIN_FILENO) < 0)
		_exit(EXIT_FAILURE);
	ARRAY_FOREACH(path, paths)
		if (rebuild_directory(STDIN_FILENO, *path, renamer->durable) < 0)
			_exit(EXIT_FAILURE);
	_exit(EXIT_SUCCESS);
}

static void release_first(Renamer *renamer)
{
	let_through(renamer, &renamer->items[0]);
	memmove(renamer->items, renamer->items + 1, --renamer->count * sizeof(*renamer->items));
	renamer->attempts = 0;
	renamer->resuming = false;
}

static void serve_next(Renamer *renamer)
{
	while (renamer->count > 0 && renamer->worker == 0) {
		_cleanup_(strlist_clear) StringList paths = { 0 };

		if (ioctl(renamer->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &renamer->items[0].id) == 0)
			examine(&renamer->items[0], &paths);
		bool needed = paths.count > 0 || rebuild_is_unfinished(renamer->session);
		pid_t pid = needed && renamer->attempts++ < ATTEMPTS_MAX ? fork() : -1;
		if (pid == 0)
			work(renamer, &paths);
		if (pid > 0)
			renamer->worker = pid;
		else
			release_first(renamer);
	}
}

static void on_call(void *object)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	struct seccomp_notif call = { 0 };
	Renamer *renamer = object;

	if (ioctl(renamer->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0 ||
	    ownership_make_device(renamer->listener, &call))
		return;
	if ((pid_t)call.pid != renamer->worker)
		examine(&call, &paths);
	if (paths.count == 0) {
		let_through(renamer, &call);
		return;
	}
	*ARRAY_PUSH(renamer) = call;
	serve_next(renamer);
}

void renamer_resume(Renamer *renamer)
{
	if (renamer->count > 0 || !rebuild_is_unfinished(renamer->session))
		return;
	/* A call that nobody made, and so one with nothing else to rebuild. */
	(void)ARRAY_PUSH(renamer);
	renamer->resuming = true;
	serve_next(renamer);
}

void renamer_watch(Renamer *renamer, Loop *loop)
{
	loop_watch(loop, &renamer->listener, POLLIN, on_call, renamer);
}

bool renamer_claim_child(Renamer *renamer, pid_t pid, int status)
{
	if (pid != renamer->worker)
		return false;
	if (WIFSTOPPED(status)) {
		kill(pid, SIGCONT);
		return true;
	}
	renamer->worker = 0;
	if (WIFEXITED(status))
		release_first(renamer);
	serve_next(renamer);
	return true;
}
