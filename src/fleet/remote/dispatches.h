/* What a worker sends on one line about a twin's commands: their logs, what they were refused, and their ends. */
#pragma once

#include <poll.h>

#include "src/supervisor/session.h"

typedef struct Watched {
	uint32_t number;
	uint64_t sent; /* the byte of its log that is next */
	int bell; /* a client of the command, which only tells when to read its log; or -1 */
	int pause_ms; /* between looks, without one */
} Watched;

/* Starts as { 0 }, and then gets the first two. */
typedef struct Dispatches {
	Session *twin;
	int line;
	bool ready;
	int64_t blocked_ms; /* what was refused before then has been sent */
	struct {
		Watched *items;
		size_t count;
		size_t capacity;
	} commands;
} Dispatches;

void dispatches_clear(Dispatches *dispatches);
/* Obeys a packet of the owner's. False once the line has ended. */
bool dispatches_hear(Dispatches *dispatches);
/* Sends some of what is due, and gives how long the rest can wait unless a bell rings: -1 is for ever. */
int dispatches_send(Dispatches *dispatches);
/* Fills in at most RUNTIME_COMMANDS_MAX, and gives how many. */
size_t dispatches_list_bells(const Dispatches *dispatches, struct pollfd *fds);
/* Whether the owner has heard the end of all that it follows. */
bool dispatches_are_done(const Dispatches *dispatches);
