/* The second half of an apply, which a sync also runs after a crash: move the files into place, and record that. */
#pragma once

#include "overlay/checkout.h"

/*
 * Does nothing unless a delivery to the checkout is open. A path that could not be written goes on waiting; the cause
 * is put in @miss, or with NULL given as a warning, and the result is 1.
 */
int apply_finish(Stack *stack, Checkout *checkout, const Caller *caller, Error *miss, Error *error);
