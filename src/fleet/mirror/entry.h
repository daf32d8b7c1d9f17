/*
 * How directories and changes travel; docs/fleet-work.md has the bytes. A *listing* is the entries of one directory in
 * overlayfs format, and names files and directories by digest, so one digest stands for a whole tree. An *edit list* is
 * a change to a view. Both come from strangers, and there is one way only to write each.
 */
#pragma once

#include <sys/stat.h>

#include "src/fleet/mirror/digest.h"

#define LISTING_BYTES_MAX (128 * MIB)
#define ENTRY_SIZE_MAX ((uint64_t)INT64_MAX)

/* These numbers travel. */
typedef enum EntryKind {
	ENTRY_ABSENT = 0, /* in a listing, a whiteout */
	ENTRY_FILE = 1,
	ENTRY_LINK = 2,
	ENTRY_DIRECTORY = 3,
	ENTRY_OPAQUE = 4, /* a directory that hides the lower ones */
	ENTRY_FIFO = 5,
	ENTRY_SOCKET = 6,
	ENTRY_KIND_COUNT,
} EntryKind;

/* Its strings are borrowed. */
typedef struct Entry {
	const char *name; /* in an edit list, a project path */
	EntryKind kind;
	mode_t mode; /* the nine permission bits */
	struct timespec mtime;
	uint64_t size; /* of a file */
	Digest digest; /* of a file, or of a directory's listing */
	const char *target; /* of a link */
} Entry;

/* Starts as { 0 }. */
typedef struct EntryList {
	Buffer bytes; /* the strings lie in here */
	Entry *items;
	size_t count;
	size_t capacity;
} EntryList;

static inline bool entry_is_directory(const Entry *entry)
{
	return entry->kind == ENTRY_DIRECTORY || entry->kind == ENTRY_OPAQUE;
}

void entry_list_clear(EntryList *entries);
void entry_write(Buffer *out, const Entry *entry);
/* These read `bytes`. More than @most entries or edits is ERROR_LIMIT. */
int entry_list_parse_listing(EntryList *entries, size_t most, Error *error);
/* The items come in pairs of one path: what is there, with a size and no true digest, and what is to be. */
int entry_list_parse_edits(EntryList *entries, size_t most, Error *error);

/* A number of @width bytes, the lowest first. */
void number_write(Buffer *out, uint64_t number, size_t width);
uint64_t number_read(Reader *reader, size_t width);

/* The failure for bytes that no ephrun would have sent. */
_printf_(2, 3) int refuse_peer(Error *error, const char *format, ...);
