/* Reads a turn's output from the session's log as it comes, and turns it into the mission's events. */
#pragma once

#include "src/mission/agents/agents.h"
#include "src/mission/runner.h"

typedef struct Tail {
	Runner *runner;
	Stream *stream;
	int directory; /* the session's */
	int64_t offset; /* in the log: all before it has been read */
	int64_t line_offset; /* where `line` begins there */
	Buffer line; /* the start of one */
	Json *events; /* that are not yet written */
	bool skipping; /* the rest of a line that is too long, or whose start was lost */
} Tail;

/* It goes on from the mission's `log_offset`. */
int tail_open(Tail *tail, Runner *runner, const Profile *profile, Error *error);
void tail_close(Tail *tail);
/* Reads a part, and gives 1 if there was any. With @ended, a last line needs no newline. */
int tail_read(Tail *tail, bool ended, Error *error);
