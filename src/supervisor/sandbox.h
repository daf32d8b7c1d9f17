/* A sandbox in memory: its stack and checkout, its open sessions, and the locks that guard them. */
#pragma once

#include "overlay/collect.h"
#include "overlay/git/git_settings.h"
#include "overlay/sync.h"
#include "src/supervisor/settings.h"
#include "src/supervisor/supervisor.h"

#define NO_CHECKOUT_PATH "/workspace"

typedef struct Meter Meter;
typedef struct Spare Spare;
typedef struct Ticket Ticket;
typedef struct Unrecorded Unrecorded;

typedef struct SessionList {
	Session **items;
	size_t count;
	size_t capacity;
} SessionList;

typedef struct SpareList {
	Spare **items;
	size_t count;
	size_t capacity;
} SpareList;

typedef struct TicketList {
	Ticket **items;
	size_t count;
	size_t capacity;
} TicketList;

/* See queue/queue.h. */
typedef struct Queue {
	/* Under the sandbox's `lock`. */
	TicketList tickets;
	bool served; /* by a job */
	pthread_cond_t moved;
	/* Under its `stack_lock`: nothing else should move head before the running check has ended. */
	bool holds_head;
} Queue;

/* See branching.h. */
typedef struct PreparedBranch {
	uint64_t key;
	LayerId git_layer;
	LayerId files; /* for --from; may be 0 */
	GitHead origin;
} PreparedBranch;

/* Under the sandbox's `stack_lock`. */
typedef struct Branches {
	PreparedBranch recent[4];
	size_t count; /* of all that were ever prepared */
	uint64_t underway; /* the key of the last that was begun, until it is done */
	pthread_cond_t prepared;
} Branches;

/* What a sandbox's next tidying has to do. */
enum {
	TIDY_FLUSH = 1 << 0,
	TIDY_COLLECT = 1 << 1,
};

typedef struct Sandbox {
	Supervisor *supervisor;
	atomic_size_t references;
	uint32_t serial; /* within this supervisor */
	char *id;
	bool has_checkout;
	char *path; /* of the project in a session. It means something on the host only if there is a checkout */
	char *tenant;
	/* These two are NULL if it has a checkout, and may be otherwise. */
	char *name;
	char *maker; /* the directory of the MCP server that made it, and so the only one that reaches it */
	char *origin; /* NODE/ID of the sandbox that it mirrors for another node; else NULL */
	int64_t created_ms;
	atomic_bool ready; /* it has a snapshot, and so encloses the directories beneath it */
	atomic_bool loaded; /* the stack is open and the sessions are listed */
	atomic_bool removed;
	atomic_uint tidy_due;
	atomic_size_t spare_count;
	atomic_bool sampling_due; /* a session may have processes */
	atomic_bool sampling; /* a job is measuring those */
	atomic_bool walking; /* and one their files */
	pthread_mutex_t tidy_lock; /* held while layers are squashed or collected, or a session is restored */
	/* Under that. */
	Collector collector;
	LayerId listed_git_layer;

	/* Held, perhaps for long, by whatever reads or moves head. */
	pthread_mutex_t stack_lock;
	Stack *stack;
	Checkout *checkout;
	Branches branches;

	pthread_mutex_t settings_lock;
	Settings *settings;
	GitSettings git_settings;

	/* Held briefly: for these, and for each session's commands and runtime pointer. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	char *image; /* the name of the one that new sessions run on unless they say otherwise; or NULL */
	SessionList sessions;
	SessionList settling; /* once for each command that has ended and is not yet settled; they may be closed */
	SpareList spares;
	Queue queue;
	_Atomic(Unrecorded *) unrecorded;
	int64_t last_start_ms;
	size_t retiring; /* runtimes that were killed and are not yet gone */
} Sandbox;

/* @path is the checkout's, or NULL for none. */
Sandbox *sandbox_new(Supervisor *supervisor, const char *id, const char *path, const char *tenant, int64_t created_ms);
/* Makes a new one with no checkout a mirror, whose project is at @place. Does nothing if either is NULL or empty. */
void sandbox_set_origin(Sandbox *sandbox, const char *origin, const char *place);
Sandbox *sandbox_ref(Sandbox *sandbox);
void sandbox_unref(Sandbox *sandbox);
DEFINE_CLEANUP(Sandbox *, sandbox_unref)

/* The checkout's path, or NULL if it has none. */
static inline const char *sandbox_checkout(const Sandbox *sandbox)
{
	return sandbox->has_checkout ? sandbox->path : NULL;
}

/* What a message calls it: its checkout's path, or else its id. */
static inline const char *sandbox_title(const Sandbox *sandbox)
{
	return sandbox->has_checkout ? sandbox->path : sandbox->id;
}

char *sandbox_directory(const Sandbox *sandbox);
/* A copy of `image`. */
char *sandbox_image(Sandbox *sandbox);
/* A reference to the settings as they are now, for a caller with this environment. */
Settings *sandbox_settings(Sandbox *sandbox, const StringList *environment, Error *error);
/* ERROR_UNAVAILABLE or ERROR_NOT_FOUND if nothing new may start in it. */
int sandbox_check_alive(const Sandbox *sandbox, Error *error);
void sandbox_want_tidy(Sandbox *sandbox, unsigned tasks);
