/*
 * Runs git for one call, as ordinary commands of its session: they have its network, secrets and limits, and `ps` and
 * `logs` show them. The session is not locked while one runs.
 */
#pragma once

#include "src/supervisor/session.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Starts as { 0 }. */
typedef struct Git {
	Request *request;
	Session *session;
	char *path; /* absolute in the session */
	StringList options; /* before each subcommand */
	StringList variables;
	int64_t timeout_ms; /* for all its commands together */
	int64_t deadline_ms;
	/* Of the last command. */
	Json *outcome; /* as `wait` gives it */
	CommandLog log;
} Git;

void git_clear(Git *git);
/* @path is from the project's root, or absolute, or NULL. A call that is @remote gets logins, and longer. */
int git_open(Git *git, Request *request, const char *path, bool remote, Error *error);
/* Gives git's exit status. @words leave out "git"; @more follow them, and may be NULL. */
int git_try(Git *git, const char *const *words, const StringList *more, Error *error);
/* The same, but any status other than 0 is an error that says why. */
int git_run(Git *git, const char *const *words, const StringList *more, Error *error);
