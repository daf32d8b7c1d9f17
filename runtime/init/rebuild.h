/*
 * Rootless overlayfs cannot rename a directory that a lower layer has a part in. This replaces such a directory by
 * an equal one that lies wholly in the upper layer. A journal in the session's directory covers the time in which
 * its entries are split between two places.
 */
#pragma once

#include "src/base/macro.h"

/* @path is absolute and holds no link. On failure the directory is as it was, or else the journal remains. */
int rebuild_directory(int session, const char *path, bool durable);
/* Finishes what the journal describes, if there is one. Both fail with errno. */
int rebuild_recover(int session);
bool rebuild_is_unfinished(int session);
