/*
 * Reads a pile of directories as overlayfs would show them, without mounting: a revision, a session's view, a merge
 * base, or one plain directory. No link is followed, and no `.git` is ever seen. A Tree is for one thread, and is
 * fastest when asked in path order.
 */
#pragma once

#include "overlay/version.h"
#include "src/base/strlist.h"

#define TREE_DEPTH_MAX 256
#define TREE_PATH_MAX 16384
#define OPAQUE_ATTRIBUTE "user.overlay.opaque"

typedef struct Tree Tree;

typedef enum TreeSource {
	TREE_LAYER, /* in overlayfs format, and immutable */
	TREE_UPPER, /* in overlayfs format, and written by a session */
	TREE_PLAIN, /* an ordinary directory */
} TreeSource;

typedef struct TreeFilter {
	bool (*skips)(void *context, const char *path, bool directory);
	void *context;
} TreeFilter;

Tree *tree_new(void);
void tree_free(Tree *tree);
DEFINE_CLEANUP(Tree *, tree_free)
#define _cleanup_tree_ _cleanup_(tree_freep)

/* Puts a directory beneath those that the tree has. */
int tree_add(Tree *tree, int directory, const char *path, TreeSource source, Error *error);

/* From now on, listing more than @count paths, or paths longer in all than so many should be, is ERROR_LIMIT. */
void tree_bound(Tree *tree, size_t count);
/* Until it is set to NULL, listings of paths leave out the directories that @filter skips. */
void tree_filter(Tree *tree, const TreeFilter *filter);
/* From now on `.git` is a name like any other. For copying a view, never for merging one. */
void tree_show_git(Tree *tree);
/* The refusal of tree_bound(), for paths that were counted elsewhere. */
int tree_check_count(const Tree *tree, size_t count, Error *error);

/* A path that is not there gives VERSION_ABSENT. The version can be read for as long as the tree lives. */
int tree_find(Tree *tree, const char *path, Version *version, Error *error);
/* The same without the version: a VersionKind, or -1. */
int tree_kind(Tree *tree, const char *path, Error *error);
/* Appends the names in a directory, and sorts them. What is no directory has none. */
int tree_list(Tree *tree, const char *path, StringList *names, Error *error);
/* Appends every path beneath @path. */
int tree_list_beneath(Tree *tree, const char *path, StringList *paths, Error *error);

/*
 * Appends every path that the topmost @count directories have a word on, whiteouts too. Where they replace a
 * lower directory with another, rather than add to it, that path is also added to @opaque.
 */
int tree_list_top(Tree *tree, size_t count, StringList *paths, StringList *opaque, Error *error);
/* The same, without the directories that @filter skips, and all beneath them. */
int tree_list_top_but(Tree *tree, size_t count, const TreeFilter *filter, StringList *paths, StringList *opaque,
		      Error *error);

bool is_whiteout(const struct stat *status);
/* ERROR_LIMIT for a path past the limits above. */
int tree_check_path(const char *path, Error *error);
