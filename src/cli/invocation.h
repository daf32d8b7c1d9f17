/* What a command line asks for. Its commands and their flags are the catalog's operations and their arguments. */
#pragma once

#include "src/catalog/catalog.h"

typedef enum Action {
	ACTION_CALL,
	ACTION_HELP,
	ACTION_VERSION,
} Action;

typedef enum ColorWhen {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
} ColorWhen;

typedef struct Invocation {
	Action action;
	const Operation *operation; /* NULL for help on all commands or on a group */
	const char *group; /* the first word of a two-word command */
	Json *params; /* what was typed, without the arguments that the client works out */
	StringList directories; /* from -C, in order */
	ColorWhen color;
	bool json;
	bool no_pager;
} Invocation;

/* The flags that any command takes. Ends with an item that has no name. */
extern const Argument global_flags[];

/*
 * @words are those after the program's name, and end with NULL. On failure `operation` and the global flags are still
 * filled in, since they say how to report it.
 */
int invocation_parse(Invocation *invocation, char *const *words, Error *error);

/* What could follow the start of a command line. */
typedef struct Expectation {
	const Argument *argument; /* of which a word would be the value; NULL if none is left */
	bool flags_allowed;
	bool command_allowed;
} Expectation;

/* Mistakes in @words are passed over. */
Expectation invocation_parse_partly(Invocation *invocation, char *const *words);
void invocation_clear(Invocation *invocation);
/* How a command in a hint must begin to act on the same sandbox: "ephrun", or "ephrun -C DIR". */
char *invocation_program(const Invocation *invocation);
