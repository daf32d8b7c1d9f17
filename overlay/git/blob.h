/* Whether a file is the working form of a blob, worked out without any of the repository's filters. */
#pragma once

#include "overlay/git/command.h"
#include "overlay/version.h"

/*
 * 1 if @version has the bytes of the blob named @object, those bytes with CRLF for each LF, or the content for which
 * the blob is an LFS pointer. A large file is read only if the blob's size allows a match.
 */
int blob_matches(const GitHost *host, const char *object, const Version *version, Error *error);
