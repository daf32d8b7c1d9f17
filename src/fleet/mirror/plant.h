/* Makes a directory of a tree that has arrived in a depot, by hard links where that can be. */
#pragma once

#include "src/fleet/mirror/take.h"

/* Starts with the first four members. */
typedef struct Planting {
	const Taker *taker; /* that got the tree */
	bool is_sessions; /* only what a session wrote may hold FIFOs and sockets */
	bool is_plain; /* it has no deletions and no opaque directories */
	bool adds; /* to a directory that may have some of it, and that is in use */
	DigestSet linked;
	uint64_t entries;
	uint64_t bytes;
	uint64_t copied_bytes;
} Planting;

void planting_clear(Planting *planting);
/* Nothing is written but beneath @directory, and no link is followed. The caller syncs it. */
int plant_tree(Planting *planting, const Digest *root, int directory, Error *error);
/* The same into the new directory @name of @parent. */
int plant_new(Planting *planting, const Digest *root, int parent, const char *name, Error *error);
