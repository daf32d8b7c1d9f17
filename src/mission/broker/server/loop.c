#include "src/mission/broker/server/loop.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "src/mission/broker/protocol.h"

typedef struct Watch {
	WatchHandler *watcher;
	void *context;
} Watch;

Db *books;

static int poller;
static bool stirred;
/* By descriptor, so that an event which is already fetched cannot reach an object that is gone. */
static struct {
	Watch *items;
	size_t count;
	size_t capacity;
} watches;

void broker_log(const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(stderr, "%s: %s\n", BROKER_PROGRAM, line);
}

int loop_open(Error *error)
{
	poller = epoll_create1(EPOLL_CLOEXEC);
	return poller < 0 ? error_errno(error, "cannot make an event loop") : 0;
}

void poller_set(int epoll, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.fd = fd };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) < 0 && epoll_ctl(epoll, EPOLL_CTL_MOD, fd, &event) < 0)
		broker_log("cannot watch a descriptor: %s", strerrordesc_np(errno));
}

void loop_watch(int fd, uint32_t events, WatchHandler *watcher, void *context)
{
	while (watches.count <= (size_t)fd)
		(void)ARRAY_PUSH(&watches);
	watches.items[fd] = (Watch){ watcher, context };
	poller_set(poller, fd, events);
}

void loop_unwatch(int fd)
{
	if (fd < 0 || (size_t)fd >= watches.count)
		return;
	watches.items[fd] = (Watch){ 0 };
	epoll_ctl(poller, EPOLL_CTL_DEL, fd, NULL);
}

void loop_stir(void)
{
	stirred = true;
}

bool is_ready(int fd, short events)
{
	return poll(&(struct pollfd){ .fd = fd, .events = events }, 1, 0) > 0;
}

void loop_turn(LoopTask *const *tasks)
{
	struct epoll_event events[256];
	int64_t due_ms = NEVER;

	stirred = false;
	for (; *tasks; tasks++) {
		int64_t next_ms = (*tasks)();

		due_ms = MIN(due_ms, next_ms);
	}
	int64_t left_ms = stirred ? 0 : due_ms - monotonic_ms();
	int count = epoll_wait(poller, events, ARRAY_SIZE(events), (int)MAX(MIN(left_ms, HOUR_MS), 0));
	for (int i = 0; i < count; i++) {
		const Watch watch = watches.items[events[i].data.fd];

		if (watch.watcher)
			watch.watcher(watch.context, events[i].data.fd, events[i].events);
	}
}
