/* Git's wildcards, as in a .gitignore: `*`, `?` and classes stay within one part of a path, and `**` crosses parts. */
#pragma once

#include "src/base/macro.h"

/* Each step is taken from *@allowance. Once that is spent, nothing matches. */
bool glob_match(const char *pattern, const char *text, int64_t *allowance);
