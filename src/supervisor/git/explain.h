/* Turns a failure of git into an error with its cause and its cure. */
#pragma once

#include "src/supervisor/git/run.h"

/* For the last command. Gives -1, and may set the request's details. */
int git_explain(const Git *git, Error *error);
/* What the server said during that command, with a newline between lines; or NULL. */
char *git_remote_words(const Git *git);
