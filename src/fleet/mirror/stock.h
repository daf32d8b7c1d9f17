/* What one side offers in one exchange, by digest. The other side can ask for this, and for nothing else. */
#pragma once

#include "overlay/version.h"
#include "src/base/strlist.h"
#include "src/fleet/mirror/memo.h"

/* A file at `path` beneath `root`, or else `bytes`. */
typedef struct StockItem {
	Digest digest;
	int root;
	char *path;
	uint64_t size;
	Buffer bytes;
	bool given;
} StockItem;

typedef struct StockTree {
	int fd;
	Digest digest;
	bool surveyed;
	bool has_key;
	Digest key;
} StockTree;

/* Starts with `memo` alone. */
typedef struct Stock {
	Memo *memo;
	bool distrusts; /* what the memo says of files */
	bool spoiled; /* something that it offered has since changed */
	size_t entries; /* that it has listed */
	size_t misses; /* wants for what is not on offer */
	StringList fresh; /* the paths in an upper directory that have changed since it was last offered */
	void *index;
	struct {
		StockTree *items;
		size_t count;
		size_t capacity;
	} trees;
} Stock;

void stock_clear(Stock *stock);

/*
 * Offers all that is in a directory which a session writes, and waits until that is on the disk. The owner may publish
 * it, and if a power cut then emptied these copies, that would count as the session's next change.
 */
int stock_add_upper(Stock *stock, int directory, const char *path, Digest *digest, Error *error);
/*
 * The same for one whose files never change. Its digest is remembered for as long as the directory @witness is the
 * same, and then it is read only if it is asked for. With NULL, it is listed anew.
 */
int stock_add_layer(Stock *stock, int directory, const char *path, const char *witness, Digest *digest, Error *error);
/* The tree of @version must outlive the stock. */
int stock_add_file(Stock *stock, const Version *version, Digest *digest, Error *error);
/* Takes over @bytes. */
Digest stock_add_bytes(Stock *stock, Buffer *bytes);

/* *@item is NULL if it is not on offer. Each is given once, or a peer could keep an exchange going for ever. */
int stock_give(Stock *stock, const Digest *digest, const StockItem **item, Error *error);
