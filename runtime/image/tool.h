/* Running a program for as long as it takes to make an image. It dies with us, and when the caller no longer waits. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"
#include "src/base/strlist.h"

/* Where the program finds `Tool.passed`. */
#define TOOL_PASSED_FD 3

typedef struct Tool {
	const StringList *argv; /* the first is the program's path */
	const StringList *environment;
	const char *directory;
	int passed;
	int input; /* 0 for none */
	bool joins_stderr; /* to its output; or else it shares ours */
	/* Called a few times a second, and may take what it likes from the output so far. A failure ends the program.
	 */
	int (*watch)(void *context, Buffer *output, Error *error);
	void *context;
} Tool;

/* Gives the program's wait status, once it is gone. */
int tool_run(const Tool *tool, Buffer *output, Error *error);
