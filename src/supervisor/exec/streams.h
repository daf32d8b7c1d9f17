/* A command's stdout and stderr, apart. Each is whole, or else its start and its end with the cut stated between. */
#pragma once

#include "src/base/buffer.h"

/* Starts as { 0 }. */
typedef struct Streams {
	Buffer output;
	Buffer errors;
	uint64_t dropped; /* bytes that the two lack */
} Streams;

void streams_clear(Streams *streams);
/* Takes up to @limit bytes of each from the log in a session's @directory. Fails with errno. */
int streams_read(const char *directory, uint32_t number, size_t limit, Streams *streams);
