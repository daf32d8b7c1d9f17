/*
 * The layer that gives a session its private git directories. It is mounted above the revision's layers, holds
 * nothing but each repository's `.git`, and is replaced as a whole. Objects stay out of it: they are hard-linked into
 * one pool for the sandbox, which sessions have read-only, as an alternate.
 */
#pragma once

#include "overlay/tree.h"

#define GIT_POOL_MOUNT "/run/ephrun/objects"

typedef struct GitSource {
	const char *checkout; /* absolute, with no link in it */
	const StringList *repositories; /* sorted project paths of the directories with a `.git`; "" is the root */
	const char *pool; /* absolute; it exists */
} GitSource;

/*
 * A digest of the names, sizes and times of all that git_layer_write() would copy. @watch, if given, is first called
 * with the absolute path of each directory in which a change could alter the digest.
 */
uint64_t git_layer_digest(const GitSource *source, void (*watch)(void *context, const char *directory), void *context);

/*
 * Fills the empty @directory: the layer goes in "tree", and what git_state_open() needs beside it. Directories above
 * a `.git` get their modes from @head; a repository whose directory @head lacks is left out. Files that have not
 * changed since @previous (NULL, or an earlier such directory) are hard-linked. A repository that cannot be read is
 * left out too, with a line in @warnings. The caller syncs the result.
 */
int git_layer_write(const GitSource *source, Tree *head, const char *previous, const char *directory,
		    StringList *warnings, Error *error);

/* Drops from the pool what the checkout's repositories no longer have. For when no session, open or closed, is left. */
int git_pool_prune(const GitSource *source, Error *error);
