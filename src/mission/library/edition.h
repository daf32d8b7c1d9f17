/* The library as it is in one commit. Git's plumbing reads it, and runs nothing that the repository names. */
#pragma once

#include "src/catalog/library_item.h"

#define EDITION_FILES_MAX 100000
#define EDITION_READ_MAX (64 * MIB)

typedef struct EditionFile {
	char *path;
	char *object;
	uint64_t size;
	unsigned mode; /* git's */
	bool wanted;
	bool defines; /* a thing, and is not one of a skill's other files */
	Buffer content; /* once it has been read */
} EditionFile;

/* Starts as { 0 }. */
typedef struct Edition {
	char *path;
	char *commit; /* NULL if there is no library, or nothing in it yet */
	EditionFile *items; /* by path_compare() */
	size_t count;
	size_t capacity;
} Edition;

void edition_clear(Edition *edition);
/* Lists the files of @commit, or with NULL those of HEAD. */
int edition_open(Edition *edition, const char *path, const char *commit, Error *error);
/* Appends the names of all that looks like one of @kind. */
void edition_list(const Edition *edition, LibraryKind kind, StringList *names);
/* The file that makes it one; or NULL. */
EditionFile *edition_find(const Edition *edition, LibraryKind kind, const char *name);
/* Checks that it is there and within the limits, and marks that file for reading; with @whole, all of its files. */
int edition_want(Edition *edition, LibraryKind kind, const char *name, bool whole, Error *error);
int edition_read_wanted(Edition *edition, Error *error);
/* Opens @commit, and reads and checks all that @order names. */
int edition_load_chosen(Edition *edition, const char *path, const char *commit, const Json *order, Error *error);
