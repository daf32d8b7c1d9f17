/*
 * What the core asks of an extension for a session whose terms name a node. Such a session has its record, its
 * commands' records and their logs here, and a runtime with a stand-in (runtime/standin.h).
 */
#pragma once

#include "src/supervisor/session.h"

/* Those that take a session need its lock. */
typedef struct Elsewhere {
	/* In place of launch_runtime(), runtime_reconnect() and runtime_spawn(). */
	Runtime *(*launch)(Request *request, Session *session, Error *error);
	Runtime *(*reconnect)(Sandbox *sandbox, const Workspace *workspace, const Terms *terms, Error *error);
	int (*spawn)(Request *request, Session *session, const CommandSpec *spec, const StringList *granted,
		     Error *error);
	/* Makes the files of its record what they are there. */
	int (*fetch)(Request *request, Session *session, Error *error);

	/* These five need a runtime. If its run there has ended, as by a reboot, this makes commands_poll() say so. */
	void (*catch_up)(Session *session);
	/* Gives it the git objects that the checkout has gained since it began. */
	int (*send_objects)(Session *session, Error *error);
	/* From now on, a connection to @port in that runtime's network leads there. */
	int (*lead_port)(Session *session, uint16_t port, Error *error);
	/* Appends to @ports an item with `port` and `addresses` for each on which it listens. */
	void (*list_ports)(Session *session, Json *ports);
	/* Allocated: the program that its agent, here called @name, is there. *@home gets the path of its home. */
	char *(*find_program)(Session *session, const char *name, char **home, Error *error);

	/* Whether @node is our own name. */
	bool (*is_here)(Supervisor *supervisor, const char *node);
} Elsewhere;

/* The extension sets this as it opens. Until then, and without one, each step is refused. */
extern const Elsewhere *elsewhere;
