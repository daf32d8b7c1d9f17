/*
 * Cuts a file where its content says, so that two versions of it have most chunks in common even after an insertion.
 * Nodes that cut differently lose only that saving.
 */
#pragma once

#include "src/base/buffer.h"

#define CHUNK_MARK_SIZE 16

/* Starts with the first three members. */
typedef struct Chunker {
	int fd;
	uint64_t size;
	bool plain; /* nothing will be compared, so any cut will do */
	uint64_t offset; /* of the next chunk */
	uint64_t window_offset;
	Buffer window;
} Chunker;

typedef struct Chunk {
	uint64_t offset;
	uint64_t size;
	const char *data; /* NULL for zeros; good until the next chunk */
} Chunk;

typedef struct ChunkMark {
	uint8_t bytes[CHUNK_MARK_SIZE];
} ChunkMark;

void chunker_clear(Chunker *chunker);
/* 0 after the last; -1 and errno, which is ESTALE if the file has become shorter. */
int chunker_next(Chunker *chunker, Chunk *chunk);
ChunkMark chunk_mark(const Chunk *chunk);
