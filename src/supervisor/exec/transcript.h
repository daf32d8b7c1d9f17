/*
 * A command's output as a model gets it: valid UTF-8, bounded by its size as a JSON string, and with each cut stated
 * where it was made.
 */
#pragma once

#include "runtime/log.h"

typedef struct Transcript {
	LogReader log;
	bool terminal; /* its lines end in CRLF */
	bool running;
} Transcript;

/* Starts as { 0 }. */
typedef struct Passage {
	Buffer text;
	uint64_t start_line;
	uint64_t end_line; /* the first that it does not hold whole, where reading goes on */
	uint64_t end_byte; /* of an excerpt: where the next should start */
	uint64_t total_lines;
	bool partial; /* there is more to read */
} Passage;

typedef struct LineRange {
	uint64_t first;
	uint64_t skip_bytes;
	uint64_t count;
} LineRange;

void transcript_close(Transcript *transcript);
void passage_clear(Passage *passage);

/* These fail with errno. The first gives all that follows the byte @from, or else the start and the end of that. */
int transcript_excerpt(Transcript *transcript, uint64_t from, size_t limit, Passage *passage);
/* As many whole lines as fit, or else the start of the first. */
int transcript_lines(Transcript *transcript, const LineRange *range, size_t limit, Passage *passage);
