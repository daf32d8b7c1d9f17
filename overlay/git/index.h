/* Tells an index that `git status` has refreshed from one with other content, without starting git. */
#pragma once

#include "overlay/version.h"

/*
 * True if the two files list the same paths, modes and objects. False also where only git can tell: for a split
 * index, an unknown version, or bytes that are no index. Either may be hostile.
 */
bool index_same_entries(const Version *a, const Version *b, size_t hash_size);
