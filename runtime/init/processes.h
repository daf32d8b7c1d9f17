/*
 * The session's processes, from /proc, and which command each descends from.
 *
 * Parents do not tell that, since orphans are all init's. So a command carries a tag that every descendant inherits
 * through setsid and exec: its soft RLIMIT_LOCKS, a limit that Linux has not enforced since 2.4.
 */
#pragma once

#include <sys/types.h>

#include "runtime/redaction.h"
#include "src/base/buffer.h"

/* A command's number, or for a helper a value above all of those. 0 is none. */
typedef uint64_t CommandKey;
#define COMMAND_KEY_MAX ((UINT64_C(1) << 33) - 1)

typedef struct PidList {
	pid_t *items;
	size_t count;
	size_t capacity;
} PidList;

void pidlist_clear(PidList *list);
/* Appends the numbers that are names in @directory, but for init's own. */
void pidlist_read(const char *directory, PidList *list);

typedef struct TaskStatus {
	char state;
	pid_t parent;
	pid_t tracer;
	uint64_t blocked; /* signals */
} TaskStatus;

/* For a process or a thread. False if it is gone. */
bool task_status(pid_t task, TaskStatus *status);
/* Whether there is any process but init. */
bool processes_exist(void);

/* Call once, before the first tag is made. */
void processes_prepare_tags(void);
/* Tags the caller. It does not allocate. */
void processes_tag_self(CommandKey key);
/* Signals those of @key, or with 0 all. SIGKILL also reaches those that are forked meanwhile. */
void processes_signal(CommandKey key, int signal);
/* In the form of REQUEST_LIST_PROCESSES, all but @hidden. */
void processes_describe(pid_t hidden, const Redactions *redactions, Buffer *out);
