/*
 * Init's event loop. It remembers nothing: before each wait, every part says anew what it waits for, so what is
 * watched cannot drift from the state. Objects may be freed only between waits.
 */
#pragma once

#include <poll.h>

#include "src/base/macro.h"

typedef void WatchHandler(void *object);

typedef struct Watch {
	const int *fd;
	short events;
	WatchHandler *handler;
	void *object;
} Watch;

typedef struct Loop {
	Watch *items;
	size_t count;
	size_t capacity;
	int64_t wake_ms; /* 0 for never */
	bool rested; /* it has given memory back, and nothing has happened since */
} Loop;

/* @handler is not called if *@fd is -1, or has changed by its turn. It may be NULL, to do no more than wake. */
void loop_watch(Loop *loop, const int *fd, short events, WatchHandler *handler, void *object);
/* On the monotonic clock; 0 is ignored. */
void loop_wake_at(Loop *loop, int64_t at_ms);
/* Waits once, calls the handlers in the order given, and forgets them. */
void loop_wait(Loop *loop);
