#include "netns/gateway/loop.h"

#include <errno.h>
#include <sys/socket.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/rest.h"

#define ACCEPT_RETRY_MS 100

static int poller = -1;
static LIST_HEAD(, Watch) timed = LIST_HEAD_INITIALIZER(timed);

int loop_open(void)
{
	poller = epoll_create1(EPOLL_CLOEXEC);
	return poller < 0 ? -1 : 0;
}

static Watch *next_to_expire(void)
{
	Watch *first = LIST_FIRST(&timed);

	for (Watch *watch = first; watch; watch = LIST_NEXT(watch, timed))
		if (watch->deadline_ms < first->deadline_ms)
			first = watch;
	return first;
}

static void on_rest(_unused_ void *object, _unused_ uint32_t events)
{
	rest_give_back_memory();
}

void loop_run(void)
{
	static Watch rest;

	watch_init(&rest, -1, on_rest, NULL);
	for (;;) {
		Watch *watch = next_to_expire();
		int timeout = watch ? (int)MAX(watch->deadline_ms - monotonic_ms(), 0) : -1;
		struct epoll_event event;

		if (timeout == 0) {
			watch_expire_in(watch, 0);
			watch->handler(watch->object, 0);
		} else if (epoll_wait(poller, &event, 1, timeout) == 1) {
			watch_expire_in(&rest, REST_AFTER_MS);
			watch = event.data.ptr;
			watch->handler(watch->object, event.events);
		}
	}
}

void watch_init(Watch *watch, int fd, WatchHandler *handler, void *object)
{
	*watch = (Watch){ .fd = fd, .handler = handler, .object = object };
}

void watch_want(Watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };
	int change = events ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;

	if (events == watch->events || watch->fd < 0)
		return;
	if (epoll_ctl(poller, watch->events ? change : EPOLL_CTL_ADD, watch->fd, &event) < 0)
		out_of_memory();
	watch->events = events;
}

void watch_expire_in(Watch *watch, int64_t delay_ms)
{
	if (watch->deadline_ms)
		LIST_REMOVE(watch, timed);
	watch->deadline_ms = delay_ms ? monotonic_ms() + delay_ms : 0;
	if (watch->deadline_ms)
		LIST_INSERT_HEAD(&timed, watch, timed);
}

int watch_release(Watch *watch)
{
	watch_want(watch, 0);
	watch_expire_in(watch, 0);
	return TAKE_FD(watch->fd);
}

void watch_close(Watch *watch)
{
	int fd = watch_release(watch);

	close_fd(&fd);
}

int watch_accept(Watch *listener)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	bool starved = fd < 0 && errno != EAGAIN && errno != ECONNABORTED;

	watch_want(listener, starved ? 0 : EPOLLIN);
	watch_expire_in(listener, starved ? ACCEPT_RETRY_MS : 0);
	return fd;
}
