#include "runtime/init/loop.h"

#include <limits.h>

#include "src/base/clock.h"
#include "src/base/memory.h"
#include "src/base/rest.h"

void loop_watch(Loop *loop, const int *fd, short events, WatchHandler *handler, void *object)
{
	if (*fd >= 0)
		*ARRAY_PUSH(loop) = (Watch){ fd, events, handler, object };
}

void loop_wake_at(Loop *loop, int64_t at_ms)
{
	if (at_ms != 0 && (loop->wake_ms == 0 || at_ms < loop->wake_ms))
		loop->wake_ms = at_ms;
}

void loop_wait(Loop *loop)
{
	_cleanup_free_ struct pollfd *fds = xcalloc(loop->count + 1, sizeof(*fds));
	int64_t left = loop->wake_ms ? loop->wake_ms - monotonic_ms() : 0;

	for (size_t i = 0; i < loop->count; i++)
		fds[i] = (struct pollfd){ .fd = *loop->items[i].fd, .events = loop->items[i].events };
	int timeout = loop->wake_ms ? (int)MIN(MAX(left, 0), INT_MAX) : -1;
	bool may_rest = !loop->rested && (timeout < 0 || timeout > REST_AFTER_MS);
	if (poll(fds, loop->count, may_rest ? REST_AFTER_MS : timeout) != 0) {
		loop->rested = false;
	} else if (may_rest) {
		rest_give_back_memory();
		loop->rested = true;
	}
	for (size_t i = 0; i < loop->count; i++) {
		const Watch *watch = &loop->items[i];
		if (fds[i].revents && watch->handler && *watch->fd == fds[i].fd)
			watch->handler(watch->object);
	}
	loop->count = 0;
	loop->wake_ms = 0;
}
