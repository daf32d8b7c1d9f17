/* The broker's one event loop, and the little that all of its parts share. */
#pragma once

#include <sys/epoll.h>

#include "overlay/db.h"
#include "src/base/clock.h"

#define NEVER INT64_MAX

/* It may be called with nothing to do, if the descriptor's number has just changed hands. */
typedef void WatchHandler(void *context, int fd, uint32_t events);
/* Runs before each wait, and says when it is next due, by monotonic_ms(). */
typedef int64_t LoopTask(void);

int loop_open(Error *error);
/* Also changes a watch. */
void loop_watch(int fd, uint32_t events, WatchHandler *watcher, void *context);
void loop_unwatch(int fd);
/* The tasks will run again before the next wait. */
void loop_stir(void);
/* Runs the @tasks, which end with NULL, and then waits for events and hands them out. */
void loop_turn(LoopTask *const *tasks);
/* Adds @fd to another epoll, or changes it there. */
void poller_set(int epoll, int fd, uint32_t events);
/* Whether @fd has one of poll()'s @events, or has failed. */
bool is_ready(int fd, short events);

extern Db *books;

/* A line in the supervisor's log. */
_printf_(1, 2) void broker_log(const char *format, ...);
