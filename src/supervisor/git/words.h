/*
 * Checks a caller's words before git gets them. "--" is not enough: git hands some on to programs of its own without
 * it, and a branch could be a refspec that forces or deletes. Each accepts NULL.
 */
#pragma once

#include "src/base/error.h"

int git_check_branch(const char *name, Error *error);
/* A URL, or a remote's name. The error never repeats a password. */
int git_check_remote(const char *remote, Error *error);
/* The directory that git would choose for a clone of @url; NULL if there is none. */
char *git_clone_name(const char *url);
