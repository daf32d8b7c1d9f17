/* A set of changes as a patch that `git apply` takes: binary files, modes, links and renames too. */
#pragma once

#include "overlay/change.h"

/* Writes the changes at or beneath the sorted @paths, or all if there are none. Past @limit bytes is ERROR_LIMIT. */
int patch_write(const ChangeSet *changes, const StringList *paths, size_t limit, Buffer *patch, Error *error);
