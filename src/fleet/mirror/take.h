/*
 * The side of an exchange that gets the files. They go into a *depot*: a directory in which each file and listing is
 * named by its digest, and only once that has been found right. What the depot has is not asked for.
 */
#pragma once

#include "overlay/tree.h"
#include "src/fleet/mirror/entry.h"
#include "src/fleet/mirror/wire.h"

typedef struct Want {
	Digest digest;
	uint64_t size;
	char *path;
} Want;

/* Starts with the first five members. */
typedef struct Taker {
	Wire *wire;
	int depot;
	Tree *former; /* may be NULL; where it has a wanted file's path, only what differs from that travels */
	size_t most_entries; /* in each tree */
	uint64_t most_bytes; /* that arrive, and never more than the disk has room for */

	uint64_t bytes; /* that have */
	DigestSet needed; /* all that was wanted, or would have been */
	uint64_t file_bytes; /* on the disk, of the files among those */
	struct {
		Want *items;
		size_t count;
		size_t capacity;
	} wants;
} Taker;

void taker_clear(Taker *taker);

/*
 * All of these fail as ERROR_BUSY if something came wrong or not at all, as when it changed while it was read. What
 * came right stays, also after any other failure.
 */

/* Gets the listings of the trees at @roots and checks them against the limits; and wants their files. */
int take_listings(Taker *taker, const Digest *roots, size_t count, Error *error);
/* Gets an edit list, and wants its files. */
int take_edits(Taker *taker, const Digest *digest, EntryList *edits, Error *error);
/* Gets the files that are wanted, and ends the exchange. */
int take_files(Taker *taker, Error *error);

int depot_read_listing(int depot, const Digest *digest, size_t most, EntryList *entries, Error *error);
/* Deletes all that is not in @kept. */
void depot_prune(int depot, const DigestSet *kept);
