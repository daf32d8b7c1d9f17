/*
 * What git knew when a git layer was made. The answers come from git's own plumbing, asked once and kept beside the
 * layer, so that only the first publish after a commit pays for them. A GitState is for one thread.
 */
#pragma once

#include "overlay/git/ignore.h"

typedef struct GitState GitState;
typedef struct OwnStart OwnStart;

typedef struct GitHead {
	char branch[256]; /* "refs/heads/main"; "" if detached, or if there is no repository */
	char commit[65]; /* "" before the first commit, or if there is no repository */
} GitHead;

/* @directory is one that git_layer_write() filled. Cheap: nothing is read before it is needed. */
GitState *git_state_open(const char *directory, const char *pool);
void git_state_free(GitState *state);
DEFINE_CLEANUP(GitState *, git_state_free)

/* NULL unless @state is of a layer as in own_layer.h. All other answers are then still about the checkout's. */
const OwnStart *git_state_own_start(GitState *state);

/* Asks git now what the questions below would ask it about the outermost repository. */
void git_state_prepare(GitState *state);

/* Sorted. */
const StringList *git_state_repositories(GitState *state);
/* Tells @ignore of each repository and its info/exclude. */
void git_state_prepare_ignore(GitState *state, Ignore *ignore);
/* Starts no program for a repository that keeps its refs in files. */
int git_state_head(GitState *state, const char *repository, GitHead *head, Error *error);

/* 1 if the index or HEAD of the repository around @path has it, or anything beneath it. */
int git_state_tracks(GitState *state, const char *path, Error *error);
/*
 * 1 if git could have put @version at @path: it is what HEAD or the index has there, or it is absent and one of
 * them lacks the path. 0 outside any repository.
 */
int git_state_holds(GitState *state, const char *path, const Version *version, Error *error);
/* 1 if both the index and HEAD have this file or link at @path, and nothing else. */
int git_state_has_committed(GitState *state, const char *path, const Version *version, Error *error);
/* The index's and HEAD's versions of the file at @path, as stored. One past @limit, or like the other, stays absent. */
int git_state_read(GitState *state, const char *path, size_t limit, Version versions[2], Error *error);

/*
 * The HEAD of the repository at the root of the user's own @checkout, as it is now. Starts no program either.
 * (The name git_checkout_head is libgit2's.)
 */
int git_checkout_read_head(const char *checkout, GitHead *head, Error *error);
/* 1 if @now, in the checkout, is on another branch than @origin, and does not descend from its commit. */
int git_checkout_left_branch(const char *checkout, const GitHead *origin, const GitHead *now, Error *error);
/* "main", or "commit 1a2b3c4" for a detached HEAD. */
char *git_head_describe(const GitHead *head);
