/*
 * An open session: its workspace, its runtime if it has one, and its commands that are not yet settled. Whoever works
 * on it holds its `lock`, and so may use `workspace` and `runtime`.
 */
#pragma once

#include "overlay/capture.h"
#include "src/supervisor/command_record.h"
#include "src/supervisor/launch.h"
#include "src/supervisor/limits/state.h"
#include "src/supervisor/overlaps.h"

/* Turns the request's result from what settle_describe() gives into its own. */
typedef int Retell(Request *request, int64_t workspace, uint32_t number, Error *error);

typedef struct CommandWaiter {
	Request *request;
	Retell *retell; /* may be NULL */
	bool overdue; /* its deadline passed after the command's end */
} CommandWaiter;

/* Guarded by the sandbox's `lock`. */
typedef struct Command {
	Session *session;
	CommandRecord record;
	StringList environment; /* its caller's, for settling it */
	bool settles_slowly; /* see command_expect_delay() */
	struct {
		CommandWaiter *items;
		size_t count;
		size_t capacity;
	} waiters;
} Command;

typedef struct Lease Lease;
typedef struct Network Network;

struct Session {
	Sandbox *sandbox;
	atomic_size_t references;
	int64_t id;
	char *name;
	bool ephemeral;
	bool home_user; /* as in its terms, where it never changes */
	char *kept_home; /* see a facility's find_home(); or NULL */
	atomic_size_t visitors; /* connections from inside */
	atomic_bool may_publish; /* as in its terms, for those */

	pthread_mutex_t lock;
	Workspace workspace;
	Terms terms;
	Network *network; /* while it has a runtime with a network of its own */
	LimitState limits;
	bool sound; /* nothing that a crash cut short is left to finish */
	uint32_t last_command;
	struct Courier *courier; /* of a live one whose agent has a login */
	Lease *lease; /* of a live one that has a pass for an extension's broker */
	uint16_t broker_port; /* on which that listens in it */
	bool has_forwards; /* its gateway may hold ports of the host */
	bool has_former_tmp; /* see fork/still.h */
	int former_tmp;
	Ticket *ticket; /* while a publish of it is in the queue */

	/* These change under both the session's lock and the sandbox's. */
	Runtime *runtime;
	bool closed;
	/* These, under the sandbox's alone. */
	bool runtime_lost;
	StringList first_environment; /* of the caller whose command came first; for calls from inside */
	Tracks tracks;
	CommandEnd awaited; /* the last end of a command with AFTER_AWAITED */
	Meter *meter; /* NULL until it is first measured */
	bool init_died; /* and no other has been started since */
	struct {
		Command **items;
		size_t count;
		size_t capacity;
	} commands;
};

/* The name of a session that the supervisor makes for itself starts so, as no name in a call can. */
#define SESSION_HIDDEN "~"

/* Before a session's id, this serves for its name. No call can give that either. */
#define SESSION_BY_ID "#"

static inline bool session_is_hidden(const Session *session)
{
	return session->name[0] == SESSION_HIDDEN[0];
}

/* Lists it in the sandbox, and gives the caller a reference too, with the session locked. */
Session *session_add(Sandbox *sandbox, const Workspace *workspace, const Terms *terms);
Session *session_ref(Session *session);
void session_unref(Session *session);
DEFINE_CLEANUP(Session *, session_unref)
/* Unlocks and drops the reference. */
void session_release(Session *session);
DEFINE_CLEANUP(Session *, session_release)
#define _cleanup_session_ _cleanup_(session_releasep)

/* These give references. */
Session *session_find(Sandbox *sandbox, const char *name);
Session *session_find_id(Sandbox *sandbox, int64_t id);
void session_list(Sandbox *sandbox, SessionList *sessions);
void session_list_clear(SessionList *sessions);
/* The open session of that name, locked; or NULL, with ERROR_NOT_FOUND. @sandbox may be NULL. */
Session *session_acquire(Sandbox *sandbox, const char *name, Error *error);

/* The rest need the session's lock. */

/* Takes over @runtime, which was @found running or is new. After a failure, a new one has been stopped. */
int session_set_runtime(Session *session, Runtime *runtime, bool found, Error *error);
/* Starts its runtime unless that is running. */
int session_start(Request *request, Session *session, Error *error);
/* Makes its files fit to be read, which takes a runtime only after a crash. */
int session_mend(Request *request, Session *session, Error *error);
/* Ends its processes, and keeps its files. */
void session_stop(Session *session);
/* The same, without waiting for them to be gone. */
void session_retire(Session *session);
/* Stops it if its init has died, and says so in the event log. */
void session_reap(Session *session);
/* Takes it off the list once its record says that it is closed, and ends its processes. */
void session_unlist(Session *session);
int session_close(Request *request, Session *session, Closure closure, Error *error);
/* Deletes its record and its files. */
void session_delete(Session *session);
/* Lets go of it as the supervisor exits: its runtime lives on. */
void session_abandon(Session *session);

/* Runs git inside a session, for overlay/git. */
typedef struct SessionRunner {
	GitRunner runner;
	Request *request;
	Session *session;
} SessionRunner;

const GitRunner *session_runner(SessionRunner *runner, Request *request, Session *session);

/* Freezes a session's processes until the end of the scope. Starts as NULL. */
int session_freeze(Session **frozen, Session *session, Error *error);
void session_thaw(Session **frozen);
