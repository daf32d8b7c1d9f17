/* What the stack's operations take from their caller besides their arguments: the user's choices, and a voice. */
#pragma once

#include "src/base/strlist.h"

typedef struct Policy {
	/* Patterns, as in a .gitignore. */
	StringList exclude; /* never taken from the checkout, and never published */
	StringList link; /* ignored files to hard-link rather than copy */
	StringList copy; /* never hard-linked */
	StringList locks; /* more kinds of lock file, each as "LOCK DIRECTORY" */
	bool carry_dependencies; /* see units/units.h */
	int64_t link_above; /* bytes of ignored files past which the largest directories are hard-linked */
	int64_t max_files; /* paths that a session may have changed; 0 for any number */
	int64_t keep_closed_ms;
	int64_t closed_budget; /* bytes */
	int64_t keep_builds_ms; /* the large ignored directories of a published session */
	int64_t keep_history_ms;
	int64_t history_budget; /* bytes */
	const char *global_ignores; /* the text of git's */
} Policy;

typedef struct Caller {
	const Policy *policy;
	const char *operation; /* its id, for the records */
	void (*warn)(void *context, const char *message);
	void (*progress)(void *context, const char *message, uint64_t done, uint64_t total);
	/* Both or neither. The second takes what the first gave. */
	int (*begin_phase)(void *context, const char *name);
	void (*end_phase)(void *context, int number);
	void *context;
} Caller;

_printf_(2, 3) void caller_warn(const Caller *caller, const char *format, ...);
void caller_progress(const Caller *caller, const char *message, uint64_t done, uint64_t total);

/* A stretch of an operation, for its trace. Its name must be a literal. */
typedef struct Phase {
	const Caller *caller;
	int number;
} Phase;

Phase phase_begin(const Caller *caller, const char *name);
/* Keeps errno. */
void phase_end(const Phase *phase);

/* The rest of the scope is a phase. */
#define PHASE(caller, name) _cleanup_(phase_end) _unused_ const Phase scope_phase = phase_begin(caller, name)
/* Gives the value of @call, which is a phase. */
#define IN_PHASE(caller, name, call)                                                              \
	__extension__({                                                                           \
		_cleanup_(phase_end) _unused_ const Phase call_phase = phase_begin(caller, name); \
		call;                                                                             \
	})
