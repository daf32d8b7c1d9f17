/*
 * Tells debris from work that has lost its record, as when records.db was put back from an older backup, or a power
 * cut took its last rows. The evidence lies outside the records: a session's directory is marked before its record is
 * deleted, and a layer is marked once it holds work that the checkout lacks.
 */
#pragma once

#include "overlay/stack.h"

/* Beside layers/ and sessions/. Nothing in it is ever deleted but by the user. */
#define STRAYS_DIRECTORY "found"

/* A mark that cannot be set is no reason to fail. */
void strays_mark_forgotten(const Stack *stack, int64_t workspace);
/* Before @next takes the place of the stack's state, and after it is recorded. */
void strays_mark_published(const Stack *stack, const StackState *next);

/*
 * For a stack that has just been opened, before anything is collected: moves what may be work, and has no record, to
 * STRAYS_DIRECTORY. Appends the absolute paths that it now has.
 */
int strays_set_aside(const Stack *stack, StringList *moved, Error *error);

/* Appends the entries of sessions/ and layers/ that have no record, as "layers/7". */
int strays_list_unrecorded(const Stack *stack, StringList *paths, Error *error);
