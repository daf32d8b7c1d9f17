/* Holds a publish or an apply to the patch that its caller has read, which is named by its SHA-256 in hexadecimal. */
#pragma once

#include "overlay/change.h"

char *reviewed_digest(const Buffer *patch);
/* ERROR_CONFLICT unless the patch of @changes, with their renames detected, has @digest. */
int reviewed_verify(const ChangeSet *changes, const char *digest, Error *error);
