/*
 * The three-way merge of trees, as git does it: by line, and following renames. It only reads, and gives a plan that
 * others carry out. It costs what the two sides changed.
 */
#pragma once

#include "overlay/change.h"

/* Larger files are merged as binary ones are: only one side may have changed them. */
#define MERGE_FILE_MAX (32 * MIB)
#define MERGE_LINES_MAX 2000000

typedef enum ConflictKind {
	CONFLICT_CONTENT, /* the same lines; the plan holds markers */
	CONFLICT_BINARY, /* both changed what cannot be merged by line: binary, too large, a link's target */
	CONFLICT_MODE,
	CONFLICT_MODIFY_DELETE,
	CONFLICT_RENAME, /* renamed and deleted, renamed twice, or two files moved to one name */
	CONFLICT_TYPE, /* file, link or directory */
	CONFLICT_LOCATION, /* added beneath a directory that the other side renamed */
	CONFLICT_INTERRUPTED, /* never from a merge: an update could not write the path */
} ConflictKind;

/* Lines count from 1 and the end is included, in their version of the file. */
typedef struct Hunk {
	size_t start;
	size_t end;
} Hunk;

typedef struct Conflict {
	char *path; /* where the plan leaves what needs looking at */
	ConflictKind kind;
	bool markers; /* the plan's version of `path` holds conflict markers */
	bool too_large; /* for CONFLICT_BINARY: past the limits above */
	bool marked; /* never from a merge: the checkout's file holds an apply's markers */
	/*
	 * Every path that has a part in it on either side, `path` too; sorted. Where conflicts share more than 64
	 * paths, one of them lists those.
	 */
	StringList paths;
	/*
	 * Where a directory moved from under the file: both ends of the renames that moved it. They merge cleanly and
	 * no side is taken for them, but without them there is no conflict. One conflict lists them for a directory.
	 */
	StringList causes;
	struct {
		Hunk *items;
		size_t count;
		size_t capacity;
	} hunks;
} Conflict;

typedef struct ConflictList {
	Conflict *items;
	size_t count;
	size_t capacity;
} ConflictList;

typedef struct MergeInput {
	Tree *base;
	Tree *ours;
	/* Where ours may differ from base. Compared only if renames could matter; may be sorted and added to. */
	StringList *our_paths;
	/* Optional, for when those are many: it appends them, and is called only if they are needed. */
	int (*list_our_paths)(void *source, StringList *paths, Error *error);
	void *source;
	/* Base to theirs. A directory's deletion may leave out ignored files beneath it, which then keep it. */
	const ChangeSet *theirs;
	const char *our_label;
	const char *their_label;
	/*
	 * Sorted, or NULL. A conflict with a path at or beneath one of these goes whole to that side, and is none. If
	 * both lists reach it, the longer path decides.
	 */
	const StringList *take_ours;
	const StringList *take_theirs;
	/* Optional. What git would not see has no part in renames, and does not keep a directory from counting as
	 * moved. */
	bool (*is_ignored)(void *context, const char *path, bool directory);
	void *context;
} MergeInput;

typedef struct MergeResult {
	/*
	 * Ours to merged; complete, and without changes that change nothing. At a conflict, what git would leave. An
	 * `after` may be read from another path of ours, which the plan removes: copy all before removing any.
	 */
	ChangeSet plan;
	ConflictList conflicts; /* in path order */
	ConflictList taken; /* those that take_ours or take_theirs settled */
} MergeResult;

/* Call once, before any thread uses this directory's code. */
void merge_library_init(void);

int merge_trees(const MergeInput *input, MergeResult *result, Error *error);
void merge_result_clear(MergeResult *result);
void conflict_clear(Conflict *conflict);
/* Adds one that has no path but its own. */
void conflict_list_add(ConflictList *conflicts, const char *path, ConflictKind kind);
void conflict_list_clear(ConflictList *conflicts);
/* The name in JSON, such as "modify_delete". */
const char *conflict_kind_name(ConflictKind kind);

/* 1 if @file already has every change of lines that leads @from one file @to another. */
int merge_has_change(const Version *file, const Version *from, const Version *to, Error *error);

/* Adds to @conflict's hunks the marked regions that a merge with these labels left in @version. 1 if there are any. */
int merge_find_markers(const Version *version, const char *our_label, const char *their_label, Conflict *conflict,
		       Error *error);
