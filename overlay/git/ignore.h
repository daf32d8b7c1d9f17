/* Git's ignore rules, over a Tree. It knows patterns alone: whether a path is tracked is the caller's question. */
#pragma once

#include "overlay/tree.h"

typedef struct Ignore Ignore;

/* Reads .gitignore files from @tree as it needs them. @global is the text of the user's global ignore file. */
Ignore *ignore_new(Tree *tree, const char *global);
void ignore_free(Ignore *ignore);
DEFINE_CLEANUP(Ignore *, ignore_free)

/* Rules start afresh within a repository at @path ("" for the root), with @exclude as its info/exclude. */
void ignore_add_repository(Ignore *ignore, const char *path, const char *exclude);

/* 0 if @path is not ignored; else the length of its shortest ignored prefix: "build" of "build/a/b.o". */
size_t ignore_match(Ignore *ignore, const char *path, bool directory);

/* The same for @patterns alone, in the syntax of a .gitignore at the root: for settings. */
size_t ignore_match_patterns(const StringList *patterns, const char *path, bool directory);

/* The repository at @path is a submodule: it is tracked, so the rules around it cannot ignore it. */
void ignore_mark_submodule(Ignore *ignore, const char *path);
/* In the repository at @path, the tree's @file takes the place of the global rules, as core.excludesFile asks. */
void ignore_replace_global(Ignore *ignore, const char *path, const char *file);
