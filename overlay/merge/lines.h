/* Text as lines, and the lines that two texts have in common. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"

typedef struct Line {
	const char *data;
	size_t size; /* with its newline */
	size_t number; /* from 1 */
} Line;

/* Steps @line, which starts as { 0 }, through @text. */
bool line_next(const Buffer *text, Line *line);
size_t lines_count(const Buffer *text);

/* So many lines from `old_start` on gave way to so many from `new_start` on. Both count from 0. */
typedef struct Difference {
	size_t old_start;
	size_t old_count;
	size_t new_start;
	size_t new_count;
} Difference;

typedef struct Differences {
	Difference *items;
	size_t count;
	size_t capacity;
} Differences;

void differences_clear(Differences *differences);
/* By libgit2's Myers diff, in order. */
int lines_compare(const char *before, size_t before_size, const char *after, size_t after_size,
		  Differences *differences, Error *error);
/* An Error from libgit2's last one in this thread. */
int libgit2_error(const char *action, Error *error);
