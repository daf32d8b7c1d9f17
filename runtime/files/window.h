/* The part of a file that a FILE_READ asks for. It costs memory for that part alone. */
#pragma once

#include "runtime/files/call.h"

/*
 * Text ends with a whole line, or if not even one fits, with a whole character. A part that holds a NUL or is not
 * UTF-8 is binary, and is cut by bytes alone.
 */
int file_read_window(int fd, const FileCall *call, FileAnswer *answer, Error *error);
