/* Turns working files into what git stores for them, by the user's settings and the work's attributes. */
#pragma once

#include "overlay/export/forge.h"
#include "overlay/policy.h"
#include "overlay/tree.h"
#include "overlay/written.h"

/* Runs the user's clean @command for @path over @content, somewhere that is safe. */
typedef struct FilterRunner {
	int (*run)(void *context, const char *command, const char *path, Buffer *content, Error *error);
	void *context;
} FilterRunner;

typedef struct LargeFile {
	ObjectName pointer;
	char digest[65];
	Version content;
	bool wanted;
} LargeFile;

typedef struct Cleaner {
	const Forge *forge;
	const Caller *caller;
	Tree *attributes; /* has the .gitattributes files */
	const Written *written; /* the session's files, for its LFS objects */
	FilterRunner filter;
	/* The rest start as { 0 }. */
	char *path; /* the last that was asked about, and its attributes */
	char *driver;
	bool always_text;
	bool warned;
	uint64_t holes_filled;
	struct {
		LargeFile *items;
		size_t count;
		size_t capacity;
	} large;
} Cleaner;

void cleaner_clear(Cleaner *cleaner);
/* @known is what git has at @path so far. */
int cleaner_store(Cleaner *cleaner, const char *path, const Version *version, const Entry *known, Entry *entry,
		  Error *error);
/* For an @entry that a session committed: makes it a pointer if LFS should have had it, and finds its LFS object. */
int cleaner_adopt(Cleaner *cleaner, const char *path, const Entry *known, Entry *entry, Error *error);
/* @entry is part of the branch. */
void cleaner_want(Cleaner *cleaner, const Entry *entry);
/* Puts the LFS objects of those entries in the user's repository. */
int cleaner_deliver(const Cleaner *cleaner, Error *error);
