/*
 * What all of the supervisor shares.
 *
 * One thread runs the event loop, and never waits for anything else: it accepts, reads and writes connections, and
 * hands all work to jobs. Locks are taken in this order: a sandbox's `tidy_lock`, a session's `lock`, a sandbox's
 * `stack_lock`, its `lock`, a database's.
 */
#pragma once

#include <stdatomic.h>

#include "runtime/cgroup_tree.h"
#include "src/base/instance.h"
#include "src/base/strlist.h"
#include "src/supervisor/jobs.h"
#include "src/supervisor/lock.h"

typedef struct Ledger Ledger;
typedef struct Missions Missions;
typedef struct Registry Registry;
typedef struct Session Session;
typedef struct Waiting Waiting;

/* A connection from inside a session, on its way to the loop. */
typedef struct Visit {
	Session *session;
	int fd;
} Visit;

typedef struct Supervisor {
	Instance instance;
	char *init_program;
	char *client_program; /* for sessions to have; may be NULL */
	StringList environment; /* its own, for callers that send none */
	CgroupTree cgroups;
	Jobs *jobs;
	Waiting *waiting;
	Ledger *ledger;
	Registry *registry;
	Missions *missions; /* an extension's */
	struct {
		pthread_mutex_t lock;
		Visit *items;
		size_t count;
		size_t capacity;
	} visits;
	int wake; /* an eventfd that the loop watches */
	int runtimes; /* an epoll of the sessions' event descriptors, which the loop watches */
	int64_t started_ms; /* by monotonic_ms() */
	atomic_size_t connections;
	atomic_size_t live_sessions;
	atomic_size_t holds; /* other reasons not to exit; whoever lets go of one asks for a tick */
	atomic_bool ticking;
	atomic_bool stopping; /* nothing new may start */
	atomic_bool finished; /* the loop should end */
} Supervisor;

/* These may be called from any thread. */
void supervisor_wake(Supervisor *supervisor);
/* Has the loop tick soon: something is due, or the supervisor may have become idle. */
void supervisor_want_tick(Supervisor *supervisor);
/* A line in supervisor.log or the journal, for failures that no caller is there to hear. */
_printf_(1, 2) void supervisor_log(const char *format, ...);
