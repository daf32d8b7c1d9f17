/* The supervisor's socket, and the lock that makes it the only supervisor of its state directory. */
#pragma once

#include "src/base/instance.h"

#define LOCK_FILE "supervisor.lock"

typedef struct Listener {
	int lock;
	int fd;
	char *bound_path; /* under XDG_RUNTIME_DIR, if not the instance's own */
} Listener;

#define LISTENER_NONE ((Listener){ .lock = -1, .fd = -1 })

/* 1 once the lock is ours; 0 if another supervisor is serving. It waits for one that is on its way in or out. */
int listener_lock(Listener *listener, const Instance *instance, Error *error);
int listener_open(Listener *listener, const Instance *instance, Error *error);
/* New clients are refused from here on; those that are already waiting can still be accepted. */
void listener_refuse(const Listener *listener, const Instance *instance);
/* The next client of our own user, or -1 and errno. Others are told why not, and dropped. */
int listener_accept(const Listener *listener);
void listener_clear(Listener *listener);
