/* Copies of what `--take` overwrites, and of ignored files that an apply does, so that neither loses work. They are
 * kept as long as closed sessions. */
#pragma once

#include "overlay/change.h"
#include "overlay/stack.h"

/* Saves the `before` of the @changes at or beneath the sorted @paths. *@directory is where, or NULL if there was none.
 */
int saved_write(const Stack *stack, const ChangeSet *changes, const StringList *paths, char **directory, Error *error);
/* Moves those saved before @before_ms to the trash. */
int saved_expire(const Stack *stack, int64_t before_ms, Error *error);
