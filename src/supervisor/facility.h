/*
 * A facility carries out one kind of a session's terms: its root, its network, its limits. The life of a session calls
 * each facility's steps in the order of the table in facility.c. Any step may be NULL.
 */
#pragma once

#include "src/supervisor/session.h"

/* A RuntimeSpec in the making. */
typedef struct Blueprint {
	RuntimeSpec spec; /* its binds are set last, from those below */
	struct {
		RuntimeBind *items;
		size_t count;
		size_t capacity;
	} binds;
	StringList temporary; /* for the spec's root */
	StringList inaccessible;
	StringList kept;
} Blueprint;

/* Takes over @text, and keeps it until the runtime has started. */
const char *blueprint_keep(Blueprint *blueprint, char *text);
void blueprint_bind(Blueprint *blueprint, const char *source, const char *target, bool read_only);

/* What a runtime is built for. That may be a spare, which has no name or record yet, and may never get one. */
typedef struct Site {
	const Sandbox *sandbox;
	const Workspace *workspace;
	const Launch *launch;
	const char *directory; /* the session's, which need not exist before the runtime does */
} Site;

/* What a facility answers when the terms of a live session change. */
#define AMEND_NEEDS_RESTART 1

typedef struct Facility {
	/* It works on this machine's processes, as all of the core's do: a session on a node gets `describe` alone. */
	bool local;
	/*
	 * Checks the terms of a new session, or a change of them, and puts them in the form that is stored: paths
	 * absolute, names resolved. It may add terms for the facilities after it. A second pass must change nothing.
	 * Every new session waits for this, so with nothing asked for it must cost nothing.
	 */
	int (*resolve)(Request *request, Terms *terms, Error *error);
	/* Allocated: a directory that outlives the session, and is its private home for as long as it exists; or NULL.
	 */
	char *(*find_home)(const Sandbox *sandbox, const Terms *terms);
	/* Before and after init starts. For a spare, both are off the path of a start. */
	int (*plan)(const Site *site, Blueprint *blueprint, Error *error);
	int (*equip)(const Site *site, Runtime *runtime, Error *error);

	/* The rest are called under the session's lock. */

	/*
	 * The session has got a runtime: a new one, a spare, or with @found one that an earlier supervisor left. If
	 * this fails for a new one, the session is stopped and the start fails.
	 */
	int (*attach)(Session *session, bool found, Error *error);
	/* It is about to lose its runtime, which lives on unless it @ends. Also called after a failed attach. */
	void (*detach)(Session *session, bool ends);
	/*
	 * Brings a session that has a runtime to @next, or answers AMEND_NEEDS_RESTART with nothing changed. Called for
	 * any change of terms, also of other facilities'. A failure refuses the change.
	 */
	int (*amend)(Session *session, const Terms *next, Error *error);
	/* Before each command: may refuse it, and adds variables, which those of the settings and the call override. */
	int (*admit)(Request *request, Session *session, StringList *variables, Error *error);
	/* A descriptor that was given to commands_watch_fd() may be ready. The session has a runtime. */
	void (*wake)(Session *session);
	/* Adds to the session's item in `ls`. */
	void (*describe)(Session *session, Json *item);
	/*
	 * Adds to what the caller is told of a command that has ended, while the session is still open. It is stored
	 * with the command's outcome.
	 */
	void (*conclude)(Session *session, const CommandRecord *record, Json *outcome);
	/* For one who looks at the session's work, or has stopped it: may warn that some of that was lost. */
	void (*warn_of_loss)(Request *request, Session *session);
	/* May warn of the changes that the session, which is frozen, is about to publish. */
	void (*review)(Request *request, Session *session, const ChangeSet *changes);
	/* Just before head would move, and so after any check: may refuse the publish. */
	int (*permit_publish)(const Request *request, const Session *session, Error *error);
	/* Its changes have become @revision. A crash can come between. */
	void (*published)(const Session *session, Revision revision);
	/* It has been closed or deleted, with or without a runtime. A crash can come between. */
	void (*closed)(Session *session);
} Facility;

extern const Facility agent_facility;
extern const Facility image_facility;
extern const Facility isolation_facility;
extern const Facility network_facility;
extern const Facility ports_facility;
extern const Facility limits_facility;
extern const Facility inside_facility;

/* Each of these calls that step of every facility. */
int facilities_resolve(Request *request, Terms *terms, Error *error);
char *facilities_find_home(const Sandbox *sandbox, const Terms *terms);
int facilities_plan(const Site *site, Blueprint *blueprint, Error *error);
int facilities_equip(const Site *site, Runtime *runtime, Error *error);
int facilities_attach(Session *session, bool found, Error *error);
void facilities_detach(Session *session, bool ends);
int facilities_amend(Session *session, const Terms *next, Error *error);
int facilities_admit(Request *request, Session *session, StringList *variables, Error *error);
void facilities_wake(Session *session);
void facilities_describe(Session *session, Json *item);
void facilities_warn_of_loss(Request *request, Session *session);
void facilities_review(Request *request, Session *session, const ChangeSet *changes);
void facilities_conclude(Session *session, const CommandRecord *record, Json *outcome);
int facilities_permit_publish(const Request *request, const Session *session, Error *error);
void facilities_published(const Session *session, Revision revision);
void facilities_closed(Session *session);
