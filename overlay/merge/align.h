/*
 * Aligns two texts as `git merge` does: by the histogram diff, which libgit2 lacks. Where lines repeat, the alignment
 * decides whether two edits collide, and so it must be git's.
 */
#pragma once

#include "overlay/merge/lines.h"

/* For each line of @after, in order, the number that it has in @before, or 0 if it is new. The caller frees it. */
uint32_t *align_lines(const Buffer *before, const Buffer *after, Error *error);
