/* Decides which parts of the real home a session gets: the known toolchains and caches, and what PATH reaches. */
#pragma once

#include "runtime/runtime.h"

/*
 * Fills @found with paths relative to home, sorted, and none within another. Each is a directory, or a program that a
 * link leads to. None holds or lies within the project or one of the real paths in @hidden.
 */
void toolchains_find(const RuntimeSpec *spec, const StringList *hidden, StringList *found);
