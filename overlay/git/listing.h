/*
 * The output of `git ls-files -s -z` or `git ls-tree -r -z`, searched by bisection where it lies. Bytes that are no
 * such output give wrong answers and nothing worse.
 */
#pragma once

#include <sys/stat.h>

#include "src/base/macro.h"

#define GIT_MODE_SUBMODULE 0160000

/* Records "MODE OBJECT STAGE\tPATH" or "MODE TYPE OBJECT\tPATH", each ended by a NUL, in the byte order of paths. */
typedef struct Listing {
	const char *data;
	size_t size;
} Listing;

typedef struct ListingEntry {
	mode_t mode;
	char object[65];
} ListingEntry;

/* Gives the entry number @nth for @path: in a conflict, the index has up to three. */
bool listing_find(const Listing *listing, const char *path, unsigned nth, ListingEntry *entry);
bool listing_has_beneath(const Listing *listing, const char *path);
/* Either of the two. */
bool listing_covers(const Listing *listing, const char *path);
