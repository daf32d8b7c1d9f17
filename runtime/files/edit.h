/* Exact-string edits, in memory. */
#pragma once

#include "runtime/files/call.h"

/*
 * Applies @edits to @text in order, and counts the replacements. After a failure, @text is of no use.
 *
 * An edit whose old string has no carriage return is blind to line endings: its LFs match CRLFs too, and those of its
 * new string become what the line that it lands on has. Any other edit is taken byte for byte.
 */
int file_apply_edits(Buffer *text, const FileEditList *edits, uint64_t *replacements, Error *error);
