/*
 * The owner's hold on one run of a session on a node. It is the context of the runtime's stand-in, and is shared with
 * the threads of its line, its clients and its connections. Its locks may be taken under any other.
 */
#pragma once

#include "runtime/log.h"
#include "src/fleet/link/link.h"
#include "src/supervisor/session.h"

/* A command that has been started there. */
typedef struct Followed {
	uint32_t number;
	LogWriter log; /* the line's alone */
	bool announced; /* on the present line */
	bool abandoned; /* we have given it up, and the worker is yet to hear so */
	bool ended;
	bool reported; /* to the core */
	bool concluded;
	unsigned users;
	CommandEnd end;
	Json *record; /* the worker's, once it has ended; may be NULL */
} Followed;

typedef struct Listener {
	uint16_t port;
	int fd;
} Listener;

typedef struct Tether {
	atomic_size_t references;
	Supervisor *supervisor;
	char *node;
	char *run;
	char *home; /* the path of the private one there */
	bool lacks_guest; /* the worker, which may raise the level, has said that the twin is no microvm */
	int directory; /* the session's */
	int wake; /* an eventfd, for the line's thread */
	atomic_uint last_command; /* the twin's, as the worker last told it */
	atomic_uint connections; /* that are being made */
	/* These are set before the first thread starts. */
	uint32_t inherited; /* the last command from before this tether */
	Session *session;
	Json *address;
	/* Under the session's lock. */
	bool frozen;
	bool written; /* the record's files may hold what the twin's do not */

	pthread_mutex_t anchor_lock;
	Runtime *anchor; /* NULL once the runtime has been freed */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool connected;
	bool break_due; /* the line is to be laid anew */
	bool lost; /* the run has ended there */
	bool over; /* the session has let go of it */
	bool stop_due; /* and the worker is yet to hear that the run is to end */
	struct {
		Followed **items;
		size_t count;
		size_t capacity;
	} commands;
	struct {
		Listener *items;
		size_t count;
		size_t capacity;
	} led; /* in the anchor: what comes there goes to the twin */
	struct {
		uint16_t *items;
		size_t count;
		size_t capacity;
	} inlets;
} Tether;

Tether *tether_new(Supervisor *supervisor, const char *node, const char *run, const char *directory, Error *error);
Tether *tether_ref(Tether *tether);
void tether_unref(Tether *tether);
DEFINE_CLEANUP(Tether *, tether_unref)
/* Of a session that is locked and has a runtime. */
Tether *tether_of(const Session *session);
/* After a change under its lock. */
void tether_wake(Tether *tether);

/* Under its lock. Finding gives NULL for a command that is not followed. */
Followed *tether_find(const Tether *tether, uint32_t number);
Followed *tether_follow(Tether *tether, uint32_t number);
/* Ends it here with this status. The worker kills it when it hears. */
void tether_abandon(Tether *tether, Followed *command, int exit_code);
/* Frees the commands that nobody needs any more. */
void tether_sweep(Tether *tether);
void tether_put_inlets(const Tether *tether, Json *params);

/*
 * Under the session's lock: takes them from its terms, and adds them to @params unless that is NULL. Each leads to the
 * same port in the anchor, where the gateway or the broker listens.
 */
void tether_choose_inlets(Tether *tether, Json *params);
/* A TCP socket in the anchor's network, which listens on @port of the loopback unless that is 0. */
int tether_open_socket(Tether *tether, uint16_t port, Error *error);

/* Waits a short while for the line, unless the node is known to be away. For a run that is over, errnum is ESRCH. */
int tether_await_line(Tether *tether, Error *error);
/* A worker thaws the twin when its line breaks, so this is a thaw that cannot be lost. */
void tether_break_line(Tether *tether);
/* For a run that the worker has said is over: waits a short while for the line to have told all of it. */
void tether_await_loss(Tether *tether);
/* A call's params, with the address and the run. */
Json *tether_params(const Tether *tether);
/* Fills in the rest of @call. It is given up once the node is known to be away, and has a time limit. */
LinkPending *tether_begin(Tether *tether, LinkCall call, Error *error);
/* Sets *@unsure, unless that is NULL, if the link failed, and so the method may have run. */
Json *tether_finish(Tether *tether, LinkPending *pending, bool *unsure, Error *error);
Json *tether_call(Tether *tether, LinkCall call, Error *error);

/* Ends the run, and with @wait its processes. False if the worker could not be told. */
bool tether_stop(Tether *tether, bool wait);

/* Words a failure of the link as one of the session's. Gives -1. */
int node_is_away(const char *node, Error *error);
/* The meter goes through all sessions in turn, so a node that has kept it waiting is passed over for a while. */
void node_note_slow(const char *node);
bool node_is_slow(const char *node);
/* For what can do without an answer: whether @node gives one at once. A silence is remembered for a while. */
bool node_answers(Supervisor *supervisor, const char *node);
