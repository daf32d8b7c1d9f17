/*
 * Chooses the files that a sync hard-links instead of copying. A write in place to one of those shows through in
 * sessions, so it is only ever ignored files, and only where there are too many bytes to copy or the settings ask.
 */
#pragma once

#include "overlay/scan.h"

/* Turns EDIT_COPY into EDIT_LINK. The stack's git layer must be current. */
int linking_choose(const Stack *stack, const Checkout *checkout, const Caller *caller, EditList *edits, Error *error);
