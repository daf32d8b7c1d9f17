#include "src/supervisor/agent/courier.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include "src/base/path.h"
#include "src/base/text.h"

/* Between two rounds, so that a session cannot keep us busy. */
#define REST_MS 100
/* Where inotify cannot be had. */
#define POLL_MS 1000
#define EVENTS (IN_CLOSE_WRITE | IN_MOVED_TO | IN_CREATE | IN_DELETE | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

struct Courier {
	Ties *ties;
	pthread_t thread;
	int stop;
	int changes;
};

/* These two watch the directory that holds @path, or while that is missing, the nearest one above it. */
static bool watch_host(const Courier *courier, const char *path)
{
	_cleanup_free_ char *real = path_real(path);
	_cleanup_free_ char *parent = path_parent(real ? real : path);

	return inotify_add_watch(courier->changes, parent, EVENTS) >= 0 ||
	       (errno == ENOENT && parent[1] && watch_host(courier, parent));
}

static bool watch_inside(const Courier *courier, const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_close_ int fd = open_beneath(courier->ties->home, parent, O_PATH | O_DIRECTORY, 0);
	_cleanup_free_ char *link = xasprintf("/proc/self/fd/%d", fd);

	return fd >= 0 ? inotify_add_watch(courier->changes, link, EVENTS) >= 0
		       : *parent && watch_inside(courier, parent);
}

static bool watch_all(const Courier *courier)
{
	char events[4 * KIB];
	bool watched = true;

	/* They only say that it is time to look. */
	for (int reads = 0; reads < 256 && read(courier->changes, events, sizeof(events)) > 0; reads++)
		continue;
	ARRAY_FOREACH(login, &courier->ties->logins)
		watched =
			watched && watch_host(courier, login->place.host) && watch_inside(courier, login->place.inside);
	return watched;
}

static void *run(void *argument)
{
	Courier *courier = argument;
	struct pollfd fds[] = { { courier->stop, POLLIN, 0 }, { courier->changes, POLLIN, 0 } };

	do {
		/* Whatever is still wrong when the agent ends is told then. */
		_cleanup_(strlist_clear) StringList warnings = { 0 };
		bool watched = watch_all(courier);

		ties_exchange_logins(courier->ties, &warnings);
		poll(fds, ARRAY_SIZE(fds), watched ? -1 : POLL_MS);
	} while (poll(fds, 1, REST_MS) <= 0);
	return NULL;
}

static Ties *courier_free(Courier *courier)
{
	Ties *ties = courier->ties;

	close_fd(&courier->stop);
	close_fd(&courier->changes);
	free(courier);
	return ties;
}

Courier *courier_start(Ties *ties, Error *error)
{
	Courier *courier = xmalloc(sizeof(Courier));

	*courier = (Courier){ .ties = ties, .changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
	courier->stop = eventfd(0, EFD_CLOEXEC);
	if (courier->stop >= 0 && (errno = pthread_create(&courier->thread, NULL, run, courier)) == 0)
		return courier;
	error_errno(error, "cannot watch the agent's login");
	ties_free(courier_free(courier));
	return NULL;
}

Ties *courier_stop(Courier *courier)
{
	eventfd_write(courier->stop, 1);
	pthread_join(courier->thread, NULL);
	return courier_free(courier);
}
