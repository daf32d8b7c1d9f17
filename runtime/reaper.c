#include "runtime/reaper.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "src/base/clock.h"
#include "src/base/file.h"

typedef struct Watched {
	LIST_ENTRY(Watched) link;
	pid_t pid;
	int pidfd;
	int directory;
	int64_t kill_at_ms; /* 0 for never */
} Watched;

static struct {
	pthread_mutex_t lock;
	LIST_HEAD(, Watched) watched;
	int epoll; /* -1 until the thread runs */
	int timer;
	bool timer_set;
} reaper = { .lock = PTHREAD_MUTEX_INITIALIZER, .epoll = -1, .timer = -1 };

void pidfd_kill(int pidfd)
{
	syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0);
}

void pidfd_reap(int pidfd)
{
	siginfo_t info;

	waitid(P_PIDFD, (id_t)pidfd, &info, WEXITED | WNOHANG);
}

static void watched_free(Watched *watched)
{
	close_fd(&watched->pidfd);
	close_fd(&watched->directory);
	free(watched);
}

/* Zero turns the timer off. */
static void set_timer(int64_t at_ms)
{
	struct itimerspec when = { .it_value = { at_ms / SECOND_MS, at_ms % SECOND_MS * 1000000 } };

	reaper.timer_set = timerfd_settime(reaper.timer, TFD_TIMER_ABSTIME, &when, NULL) == 0 && at_ms != 0;
}

static void kill_overdue(void)
{
	int64_t now = monotonic_ms();
	int64_t next = 0;

	pthread_mutex_lock(&reaper.lock);
	for (Watched *watched = LIST_FIRST(&reaper.watched); watched; watched = LIST_NEXT(watched, link)) {
		if (watched->kill_at_ms > now)
			next = next ? MIN(next, watched->kill_at_ms) : watched->kill_at_ms;
		else if (TAKE(watched->kill_at_ms, 0) != 0)
			pidfd_kill(watched->pidfd);
	}
	set_timer(next);
	pthread_mutex_unlock(&reaper.lock);
}

static void bury(Watched *watched)
{
	pthread_mutex_lock(&reaper.lock);
	LIST_REMOVE(watched, link);
	pthread_mutex_unlock(&reaper.lock);
	epoll_ctl(reaper.epoll, EPOLL_CTL_DEL, watched->pidfd, NULL);
	flock(watched->directory, LOCK_UN);
	pidfd_reap(watched->pidfd);
	watched_free(watched);
}

static void *run(_unused_ void *argument)
{
	for (;;) {
		struct epoll_event event;

		if (epoll_wait(reaper.epoll, &event, 1, -1) != 1)
			continue;
		if (event.data.ptr)
			bury(event.data.ptr);
		else
			kill_overdue();
	}
	return NULL;
}

static int start_thread(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	sigset_t all;
	sigset_t former;
	pthread_t thread;

	reaper.epoll = epoll_create1(EPOLL_CLOEXEC);
	reaper.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (reaper.epoll >= 0 && reaper.timer >= 0 &&
	    epoll_ctl(reaper.epoll, EPOLL_CTL_ADD, reaper.timer, &event) == 0) {
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &former);
		int failure = pthread_create(&thread, NULL, run, NULL);
		pthread_sigmask(SIG_SETMASK, &former, NULL);
		if (!failure)
			return pthread_detach(thread);
		errno = failure;
	}
	close_fd(&reaper.epoll);
	close_fd(&reaper.timer);
	return -1;
}

int reaper_watch(pid_t pid, int pidfd, int directory, Error *error)
{
	Watched *watched = xmalloc(sizeof(*watched));
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watched };
	int result = 0;

	*watched = (Watched){
		.pid = pid,
		.pidfd = fcntl(pidfd, F_DUPFD_CLOEXEC, 0),
		.directory = fcntl(directory, F_DUPFD_CLOEXEC, 0),
	};
	pthread_mutex_lock(&reaper.lock);
	if (watched->pidfd < 0 || watched->directory < 0 || (reaper.epoll < 0 && start_thread() < 0) ||
	    epoll_ctl(reaper.epoll, EPOLL_CTL_ADD, watched->pidfd, &event) < 0) {
		result = error_errno(error, "cannot watch the session's init");
		watched_free(watched);
	} else {
		LIST_INSERT_HEAD(&reaper.watched, watched, link);
	}
	pthread_mutex_unlock(&reaper.lock);
	return result;
}

/* Under the lock. */
static Watched *find_watched(pid_t pid)
{
	Watched *watched = LIST_FIRST(&reaper.watched);

	while (watched && watched->pid != pid)
		watched = LIST_NEXT(watched, link);
	return watched;
}

bool reaper_is_watching(pid_t pid)
{
	pthread_mutex_lock(&reaper.lock);
	const Watched *watched = find_watched(pid);
	/* The number of one that has ended may be another's by now. */
	bool alive = watched && poll(&(struct pollfd){ .fd = watched->pidfd, .events = POLLIN }, 1, 0) == 0;
	pthread_mutex_unlock(&reaper.lock);
	return alive;
}

void reaper_kill_later(pid_t pid, int64_t delay_ms)
{
	pthread_mutex_lock(&reaper.lock);
	Watched *watched = find_watched(pid);
	if (watched && watched->kill_at_ms == 0) {
		watched->kill_at_ms = monotonic_ms() + delay_ms;
		if (!reaper.timer_set)
			set_timer(watched->kill_at_ms);
	}
	pthread_mutex_unlock(&reaper.lock);
}
