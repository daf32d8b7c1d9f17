/* Starts one of our own programs, with a socket as its standard input and no other descriptor but our output's. */
#pragma once

#include <sys/types.h>

#include "src/base/error.h"
#include "src/base/strlist.h"

/* Adds to @environment those of our variables that configure a sanitizer. */
void helper_pass_sanitizer_options(StringList *environment);
/* Adds those of @variables that say, by an absolute path, which certificates to trust. */
void helper_pass_trust(StringList *environment, const StringList *variables);

int helper_spawn(const char *program, char *const argv[], const StringList *environment, int input, pid_t *pid,
		 Error *error);
/* Finds the program @name and spawns it on a new pair of packet sockets. Gives our end. */
int helper_start(const char *name, const StringList *environment, pid_t *pid, Error *error);
