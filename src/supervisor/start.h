/* Finding or making a session, and starting a command in it. This is the path that has to be fast. */
#pragma once

#include "src/supervisor/session.h"

/* Whether a new session gets a git branch of its own. See branching.h. */
typedef enum Branching {
	BRANCH_NONE,
	BRANCH_PREFERRED, /* where that can be had */
	BRANCH_DEMANDED,
} Branching;

typedef struct Start Start;
struct Start {
	Request *request;
	const char *name; /* NULL to have one made up */
	const char *prefix; /* of a name that is made up */
	const Terms *terms; /* that the call asks for; may be NULL */
	const LayerList *layers; /* for start_hidden_session() */
	bool only_new_terms; /* a session that exists keeps its own */
	bool ephemeral;
	bool for_one_command; /* nobody knows its name yet, so a crash before start_command() must not leave it behind
			       */
	Branching branching;
	const char *from; /* the commit to begin on, or NULL */
	/* If set, it makes something else of a new workspace on head, which has its id. It holds the stack's lock. */
	int (*shape)(Start *start, Workspace *workspace, Error *error);
	bool created; /* set by start_session() */
};

/*
 * The open session of that name, or else a new one on head: started, and locked. Whoever gets a new one calls
 * spare_build() once it is no longer in a hurry.
 */
Session *start_session(Start *start, Error *error);

/* ERROR_LIMIT if it has as many open sessions as it may. */
int start_check_room(Sandbox *sandbox, Error *error);

/* A new one on the given layers, with exactly the given terms: started, and locked. The caller deletes it. */
Session *start_hidden_session(Start *start, Error *error);
/* Under the stack's lock: the same, ephemeral and not yet started, with the layers of @model. */
Session *start_add_hidden(Request *request, const Workspace *model, const char *name, const Terms *terms, Error *error);

/*
 * Records and starts a command, and returns with its number in @spec, whose environment this makes too: the request's
 * as far as it is allowed, then that of the settings, then @granted. It is not settled while the session is locked.
 */
int start_command(const Start *start, Session *session, CommandSpec *spec, const StringList *granted,
		  unsigned afterwards, Error *error);
