/* What HEAD is: read from the files where a repository keeps its refs so, and else asked of git. */
#pragma once

#include "overlay/git/git_state.h"

/* Runs git with @arguments on one repository, wherever that is safe. Returns its exit code, or -1. */
typedef struct GitAsker {
	int (*ask)(const void *context, const char *const *arguments, Buffer *output, Error *error);
	const void *context;
} GitAsker;

/* For a @context that is a GitHost. */
int refs_ask_host(const void *context, const char *const *arguments, Buffer *output, Error *error);

/* Copies the object name at the start of @text. False if there is none. */
bool refs_take_commit(const char *text, char commit[65]);

/* The trees are rooted at the git directories, and may be hostile. False if only git can tell. */
bool refs_read_head(Tree *own, Tree *common, GitHead *head);
bool refs_read_head_at(const char *own, const char *common, GitHead *head);
int refs_ask_head(const GitAsker *asker, GitHead *head, Error *error);

/* Appends "NAME COMMIT" for each ref that starts with @prefix, and sorts the list. */
int refs_list(const GitAsker *asker, const char *prefix, StringList *refs, Error *error);

/* 1 if @now is on another branch than @origin, and does not descend from its commit. */
int refs_left_branch(const GitAsker *asker, const GitHead *origin, const GitHead *now, Error *error);
