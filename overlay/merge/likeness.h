/*
 * Git's measure of how alike two files are: cut both into lines, and lines into pieces of 64 bytes; the bytes in the
 * pieces that they share, in any order, over the size of the larger. libgit2's own measure gives other answers.
 */
#pragma once

#include "overlay/version.h"
#include "src/base/memory.h"

#define LIKENESS_FULL 60000U

typedef struct Piece {
	uint32_t hash;
	uint32_t bytes; /* of all the pieces in the file that have this hash */
	uint32_t file;
} Piece;

/* The pieces of any number of files, so that another can be compared with all of them in one pass. */
typedef struct PieceIndex {
	Piece *items;
	size_t count;
	size_t capacity;
	bool sorted;
} PieceIndex;

void piece_index_clear(PieceIndex *index);
/* Adds a file of at most MERGE_FILE_MAX bytes, under the number @file. */
int piece_index_add(PieceIndex *index, const Version *version, uint32_t file, Error *error);
/* Adds to @shared[N] the bytes that @version shares with file N, and to @steps the work that this took. */
int piece_index_compare(PieceIndex *index, const Version *version, uint32_t *shared, uint64_t *steps, Error *error);

/* From 0 to LIKENESS_FULL. */
static inline unsigned likeness(uint64_t shared, const Version *a, const Version *b)
{
	return (unsigned)(shared * LIKENESS_FULL / MAX(a->size, b->size));
}
