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

typedef struct Watcher {
	int fd; /* -1 if the checkout cannot be watched */
	struct {
		Watch *items; /* by descriptor */
		size_t count;
		size_t capacity;
	} watches;
	Suspects suspects;
} Watcher;

#define WATCHER_NONE ((Watcher){ .fd = -1, .suspects = { .everything = true } })

void suspects_clear(Suspects *suspects);
bool suspects_any(const Suspects *suspects);

/* Forgets all watches, and is ready for those of the checkout at @root. */
void watcher_restart(Watcher *watcher, int root);
void watcher_clear(Watcher *watcher);
/* Call these before reading the directory. False if this made the watcher give up, for want of watches. */
bool watcher_add(Watcher *watcher, int directory, const char *path);
bool watcher_add_git(Watcher *watcher, const char *directory);
/* Adds to `suspects` what has happened since the last call. */
void watcher_poll(Watcher *watcher);
