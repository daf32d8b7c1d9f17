/*
 * Learns from inotify where a checkout may have changed. The kernel queues an event before the write returns, so the
 * queue is read only when someone asks, and nothing runs meanwhile. Whatever goes wrong, the answer is "everywhere".
 */
#pragma once

#include "src/base/strlist.h"

typedef struct Watch {
	int descriptor;
	char *path; /* of a project directory; NULL for one of git's */
} Watch;

typedef struct Suspects {
	bool everything;
	bool git;
	StringList deep; /* these paths, and all beneath them */
	StringList shallow; /* these paths alone */
} Suspects;

/* A time without inotify, for want of something. */
typedef struct Outage {
	const char *lack; /* "watches" or "instances"; NULL if there is no outage */
	bool told;
	unsigned pause; /* polls between two tries, which doubles */
	unsigned waited;
} Outage;

typedef struct Watcher {
	int fd; /* -1 if the checkout cannot be watched */
	struct {
		Watch *items; /* by descriptor */
		size_t count;
		size_t capacity;
	} watches;
	Suspects suspects;
	Outage outage;
} Watcher;

#define WATCHER_NONE ((Watcher){ .fd = -1, .suspects = { .everything = true } })

void suspects_clear(Suspects *suspects);
bool suspects_any(const Suspects *suspects);

/* Forgets all watches, and is ready for those of the checkout at @root. */
void watcher_restart(Watcher *watcher, int root);
void watcher_clear(Watcher *watcher);
/* Call these before reading the directory. */
void watcher_add(Watcher *watcher, int directory, const char *path);
void watcher_add_git(Watcher *watcher, const char *directory);
/* What inotify has run out of, once for each outage; else NULL. Call it after each whole sync. */
const char *watcher_take_complaint(Watcher *watcher);
/* Adds to `suspects` what has happened since the last call. In an outage it now and then starts to watch again. */
void watcher_poll(Watcher *watcher, int root);
