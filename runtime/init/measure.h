/*
 * Adds up what the session's processes use. Init does this rather than the supervisor, since it alone learns what the
 * processes that it reaped had used, and since a later supervisor may not read their I/O figures.
 */
#pragma once

#include <sys/types.h>

#include "src/base/buffer.h"

/* In the form of REQUEST_MEASURE. The process @hidden, unless 0, is one of our own, and is left out. */
void measure_session(pid_t hidden, Buffer *out, bool each_process);
