/* The holes of sparse files, which cost their maker nothing and must not cost us their size. */
#pragma once

#include "src/base/macro.h"

/* What one operation may write out as zeros, where holes cannot be kept. */
#define SPARSE_FILLED_MAX GIB

/* These move the file's position. A file system that does not tell has no holes. */

/* The first offset from @offset on that is not in a hole, or @size. */
uint64_t sparse_next_data(int fd, uint64_t offset, uint64_t size);
/* How many of the first @size bytes lie in holes. */
uint64_t sparse_hole_bytes(int fd, uint64_t size);

bool bytes_are_zero(const char *data, size_t size);
