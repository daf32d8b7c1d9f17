/*
 * A large snapshot is used before it is on the disk, since the checkout holds the same. A mark with the id of this boot
 * says so, until the next tidying or the next layer has waited for the disk: so no revision ever lies on a provisional
 * snapshot. A mark from another boot means that any of its files may be torn. A read-only one means that a write has
 * failed, and that nothing may be built on the snapshot before it is taken again.
 */
#pragma once

#include "overlay/stack.h"

#define PROVISIONAL_MARK "provisional"

/* For a snapshot that is written and not yet recorded. False if it has to be made durable at once instead. */
bool provisional_mark(const Stack *stack);
/* Waits until the snapshot is on the disk. Any thread may call it; with no mark of this boot, it does nothing. */
int provisional_settle(const Stack *stack, Error *error);
/* 1 if the machine went down while the snapshot was provisional; see resnap.h. */
int provisional_was_cut(const Stack *stack, Error *error);
int provisional_unmark(const Stack *stack, Error *error);
