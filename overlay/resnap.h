/*
 * Takes a snapshot again that a power cut caught while it was provisional, so that its sessions go on. It gets the
 * files that the checkout still has as they were. Any other is left out, and comes into head with the next sync: its
 * new content must not pass for what a session began on, or a publish would overwrite it without a conflict.
 */
#pragma once

#include "overlay/checkout.h"

/* Comes before any use of the layers. It does nothing unless it is needed, and a crash only has it done again. */
int resnap_if_cut(Stack *stack, const Checkout *checkout, Error *error);
