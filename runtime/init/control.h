/* Init's state, and its side of the connection to the supervisor. */
#pragma once

#include "runtime/init/command.h"
#include "runtime/init/freezer.h"
#include "runtime/init/renamer.h"
#include "runtime/init/visitors.h"

typedef struct Expiry {
	int64_t at_ms; /* by wall_ms(); 0 for never */
	int timer; /* for that moment, or -1 */
	bool begun; /* the processes have been asked to end */
	int64_t kill_ms; /* by monotonic_ms(), until they have been killed */
} Expiry;

typedef struct Init {
	int directory; /* the session's, locked */
	int bare_project; /* without the binds in it */
	int project;
	int listener;
	int caller; /* has connected, and not yet asked to resume */
	int requests; /* these two are -1 while there is no supervisor */
	int notices;
	int door; /* to the gateway, or -1 */
	bool stopping;
	Commands commands;
	Renamer renamer;
	Visitors visitors;
	pid_t file_agent; /* or 0 */
	Freezer freezer;
	bool frozen; /* or on the way there */
	int64_t freeze_deadline_ms; /* 0 unless a REQUEST_FREEZE or REQUEST_PAUSE waits for its answer */
	uint32_t freeze_serial;
	Expiry expiry;
} Init;

/* Answers with @error, or if that is NULL with success. */
void control_answer(const Init *init, uint32_t serial, const Error *error);
/* Carries a freeze forward, and says what to wait for. */
void control_advance(Init *init, Loop *loop);
