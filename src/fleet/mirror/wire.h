/*
 * The stream of one exchange. The taker sends a round of wants and the giver answers each in turn, piece by piece,
 * until a round of none. docs/fleet-work.md has the bytes.
 */
#pragma once

#include "src/base/buffer.h"
#include "src/base/clock.h"
#include "src/base/error.h"

#define WIRE_PIECE_MAX (64 * KIB)
#define WIRE_ROUND_MAX (8 * MIB)
/* The link ends the stream of a peer that is lost. This is for one that lives, and may be reading a large project. */
#define WIRE_OWED_MAX_US (15 * MINUTE_MS * 1000)

/* These numbers travel. */
typedef enum Piece {
	PIECE_END = 0,
	PIECE_DATA = 1, /* a length in 4 bytes, and so many bytes */
	PIECE_HOLE = 2, /* a length in 8 bytes */
	PIECE_KNOWN = 3, /* in 4 bytes, the number of a chunk that the want named */
	PIECE_GONE = 4, /* in place of the end: the giver has it no more */
} Piece;

/* Starts with `fd`, which is borrowed. */
typedef struct Wire {
	int fd;
	Buffer out;
	Buffer in;
	size_t taken; /* of `in` */
	bool broken;
	int64_t owed_us; /* the time spent waiting, less what the bytes since have made up for */
} Wire;

void wire_clear(Wire *wire);
/* Sends `out` if it has grown large, or with @all in any case. */
int wire_flush(Wire *wire, bool all, Error *error);
/* The next @size bytes, which last until the next read. A stream that has ended is ERROR_UNAVAILABLE. */
const char *wire_read(Wire *wire, size_t size, Error *error);
int wire_read_number(Wire *wire, size_t width, uint64_t *number, Error *error);
