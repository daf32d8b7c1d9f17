/* Files that hold what gives access: the user's alone, and a revocation in one is not taken back by a power cut. */
#pragma once

#include "src/base/buffer.h"

/* Replaces @path at once, and makes its directory if need be. A failure is -1 and errno. */
int private_file_replace(const char *path, const Buffer *text);
