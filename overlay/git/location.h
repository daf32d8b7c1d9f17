/* Where the repository of a working directory really is. */
#pragma once

#include "src/base/error.h"

/* Starts as { 0 }. Both are absolute, with no link in them, and differ only for a linked worktree. */
typedef struct GitLocation {
	char *own; /* HEAD and the index */
	char *common; /* objects, branches and settings */
} GitLocation;

void git_location_clear(GitLocation *location);
/* Follows @directory/.git, whether that is a directory, a link or a "gitdir:" file. 1, or 0 if there is none. */
int git_locate(const char *directory, GitLocation *location, Error *error);
/* Finds the common directory for the git directory at @own. */
int git_locate_directory(const char *own, GitLocation *location, Error *error);
