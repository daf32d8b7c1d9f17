#include "overlay/watcher.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/vfs.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_ONLYDIR | IN_EXCL_UNLINK)
/* A try that fails takes all of the user's watches for a moment, so tries grow rare. */
#define PAUSE_MAX 32

void suspects_clear(Suspects *suspects)
{
	strlist_clear(&suspects->deep);
	strlist_clear(&suspects->shallow);
	*suspects = (Suspects){ 0 };
}

bool suspects_any(const Suspects *suspects)
{
	return suspects->everything || suspects->git || suspects->deep.count > 0 || suspects->shallow.count > 0;
}

void watcher_clear(Watcher *watcher)
{
	ARRAY_FOREACH(watch, &watcher->watches)
		free(watch->path);
	free(watcher->watches.items);
	suspects_clear(&watcher->suspects);
	close_fd(&watcher->fd);
	*watcher = WATCHER_NONE;
}

/* On these another machine can write, and the kernel would not know. */
static bool is_shared_file_system(int directory)
{
	static const uint32_t shared[] = {
		NFS_SUPER_MAGIC,	 V9FS_MAGIC,
		0x65735546 /* FUSE */,	 0xff534d42 /* CIFS */,
		0xfe534d42 /* SMB2 */,	 0x00c36400 /* Ceph */,
		0x786f4256 /* vboxsf */, AFS_FS_MAGIC,
	};
	struct statfs status;

	if (fstatfs(directory, &status) < 0)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		if ((uint32_t)status.f_type == shared[i])
			return true;
	return false;
}

static void drop_watches(Watcher *watcher)
{
	Outage outage = watcher->outage;

	watcher_clear(watcher);
	watcher->outage = outage;
}

/* Half a set of watches is of no use, and other programs want them too. */
static void give_up(Watcher *watcher, const char *lack)
{
	drop_watches(watcher);
	watcher->outage.lack = lack;
	watcher->outage.pause = MIN(MAX(watcher->outage.pause * 2, 1), PAUSE_MAX);
	watcher->outage.waited = 0;
}

void watcher_restart(Watcher *watcher, int root)
{
	drop_watches(watcher);
	if (is_shared_file_system(root))
		watcher->outage = (Outage){ 0 };
	else if ((watcher->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
		give_up(watcher, "instances");
}

const char *watcher_take_complaint(Watcher *watcher)
{
	if (watcher->fd >= 0)
		watcher->outage = (Outage){ 0 };
	return watcher->outage.lack && !TAKE(watcher->outage.told, true) ? watcher->outage.lack : NULL;
}

/* Where the watch is, or would go. */
static size_t find_watch(const Watcher *watcher, int descriptor)
{
	size_t low = 0;

	for (size_t high = watcher->watches.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (watcher->watches.items[middle].descriptor < descriptor)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add(Watcher *watcher, const char *target, const char *path)
{
	if (watcher->fd < 0)
		return;
	int descriptor = inotify_add_watch(watcher->fd, target, EVENTS);
	if (descriptor < 0) {
		if (errno != ENOENT && errno != ENOTDIR && errno != EACCES)
			give_up(watcher, "watches");
		return;
	}
	size_t index = find_watch(watcher, descriptor);
	if (index == watcher->watches.count || watcher->watches.items[index].descriptor != descriptor) {
		(void)ARRAY_PUSH(&watcher->watches);
		Watch *watch = &watcher->watches.items[index];
		memmove(watch + 1, watch, (watcher->watches.count - 1 - index) * sizeof(Watch));
		*watch = (Watch){ .descriptor = descriptor };
	}
	/* A directory that moved keeps its watch, and gets its new path here. */
	if (path)
		replace_string(&watcher->watches.items[index].path, xstrdup(path));
}

void watcher_add(Watcher *watcher, int directory, const char *path)
{
	char target[32];

	snprintf(target, sizeof(target), "/proc/self/fd/%d", directory);
	add(watcher, target, path);
}

void watcher_add_git(Watcher *watcher, const char *directory)
{
	add(watcher, directory, NULL);
}

static void note_event(Watcher *watcher, const struct inotify_event *event)
{
	Suspects *suspects = &watcher->suspects;
	size_t index = find_watch(watcher, event->wd);

	if (event->mask & (IN_Q_OVERFLOW | IN_UNMOUNT))
		suspects->everything = true;
	if (index == watcher->watches.count || watcher->watches.items[index].descriptor != event->wd)
		return;
	Watch *watch = &watcher->watches.items[index];
	if (event->mask & IN_IGNORED) {
		free(watch->path);
		memmove(watch, watch + 1, (--watcher->watches.count - index) * sizeof(Watch));
	} else if (!watch->path) {
		suspects->git = true;
	} else if (event->len > 0 && !suspects->everything) {
		StringList *list =
			event->mask & (IN_CREATE | IN_DELETE | IN_MOVE) ? &suspects->deep : &suspects->shallow;
		strlist_take(list, path_join(watch->path, event->name));
		suspects->git |= text_equal(event->name, ".git");
	}
}

void watcher_poll(Watcher *watcher, int root)
{
	_Alignas(struct inotify_event) char block[16 * KIB];

	if (watcher->fd < 0 && watcher->outage.lack && ++watcher->outage.waited >= watcher->outage.pause)
		watcher_restart(watcher, root);
	/* Bounded, since a busy writer could keep the queue from ever running dry. */
	for (unsigned round = 0; watcher->fd >= 0 && round < 1024; round++) {
		ssize_t size = read(watcher->fd, block, sizeof(block));

		if (size < 0 && errno == EAGAIN)
			return;
		if (size <= 0)
			break;
		for (ssize_t at = 0; at < size;) {
			const struct inotify_event *event = (const void *)(block + at);
			note_event(watcher, event);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
	watcher->suspects.everything = true;
}
