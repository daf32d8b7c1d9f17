/* What one side offers in one exchange, by digest. The other side can ask for this, and for nothing else. */
#pragma once

#include "overlay/version.h"
#include "src/fleet/mirror/memo.h"

/* A file at `path` beneath `root`, or else `bytes`. */
typedef struct ShelfItem {
	Digest digest;
	int root;
	char *path;
	uint64_t size;
	Buffer bytes;
} ShelfItem;

typedef struct ShelfTree {
	int fd;
	Digest digest;
	bool surveyed;
	bool has_key;
	Digest key;
} ShelfTree;

/* Starts with `memo` alone. */
typedef struct Shelf {
	Memo *memo;
	bool distrusts; /* what the memo says of files */
	bool spoiled; /* something that it offered has since changed */
	size_t entries; /* that it has listed */
	void *index;
	struct {
		ShelfTree *items;
		size_t count;
		size_t capacity;
	} trees;
} Shelf;

void shelf_clear(Shelf *shelf);

/* Offers all that is in a directory which a session writes. */
int shelf_add_upper(Shelf *shelf, int directory, const char *path, Digest *digest, Error *error);
/*
 * The same for one whose files never change. Its digest is remembered for as long as the directory @witness is the
 * same, and then it is read only if it is asked for.
 */
int shelf_add_layer(Shelf *shelf, int directory, const char *path, const char *witness, Digest *digest, Error *error);
/* The tree of @version must outlive the shelf. */
int shelf_add_file(Shelf *shelf, const Version *version, Digest *digest, Error *error);
/* Takes over @bytes. */
Digest shelf_add_bytes(Shelf *shelf, Buffer *bytes);

/* *@item is NULL if it is not on offer. */
int shelf_find(Shelf *shelf, const Digest *digest, const ShelfItem **item, Error *error);
