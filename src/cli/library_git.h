/*
 * The git commands that change the library. They run here and not in the supervisor, so that they have the user's
 * name, logins and terminal. No hook runs.
 */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"

/* An empty repository with one commit, or a clone of @url. */
int library_git_create(const char *library, const char *url, Error *error);
/* Gives a descriptor of the library, which keeps others of these commands out until it is closed. */
int library_git_lock(const char *library, Error *error);
/* Commits what has changed at @path in it, if anything has. With NULL, all that git does not ignore. */
int library_git_commit(const char *library, const char *path, const char *message, Error *error);
int library_git_sync(const char *library, bool push, Error *error);
