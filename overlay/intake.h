/* Copies the checkout's edits into a layer. The user may be writing meanwhile, so each stamp is of what was copied. */
#pragma once

#include "overlay/scan.h"

/* Marks as EDIT_STAMP_ONLY the edits that @seen has already, as after a `touch -c` or our own apply. */
int intake_sift(const Checkout *checkout, Tree *seen, EditList *edits, Error *error);

/*
 * Writes the layer that goes on top of @seen, or the first one if that is NULL. A file that has gone or changed its
 * kind since the scan becomes EDIT_DROPPED, and a suspect for the next sync.
 */
int intake_write(Stack *stack, Checkout *checkout, Tree *seen, const Caller *caller, EditList *edits, LayerId *id,
		 Error *error);
