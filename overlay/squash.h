/*
 * Squash joins the top layers of a list into one, by hard links, since mounts and lookups slow down with each layer.
 * It takes in a lower layer only when those above weigh a quarter as much, so each file is linked again few times, and
 * the snapshot only when it is mostly dead.
 */
#pragma once

#include "overlay/stack.h"

/* How many of the top layers are worth joining now: 0, or at least 2. */
int squash_plan(const Stack *stack, const LayerList *layers, size_t *count, Error *error);
/*
 * 1 if joining all is worth it for the replaced and deleted files that they hold: if those are a good part of them, or
 * with @eager if they are large. It reads all but the bottom layer.
 */
int squash_would_free(const Stack *stack, const LayerList *layers, bool eager, Error *error);
/* Needs no lock, so long as nothing deletes @layers. *@id is 0 if the top @count change nothing. */
int squash_write(Stack *stack, const LayerList *layers, size_t count, LayerId *id, Error *error);
/* Puts @id in the place of the top @count of @squashed, wherever in @target they now are. */
void squash_replace(LayerList *target, const LayerList *squashed, size_t count, LayerId id);
/* Does that for head and for the checkout's base. */
int squash_commit(Stack *stack, const LayerList *squashed, size_t count, LayerId id, Error *error);

/* All of the above at once, for when the squashing in the background has fallen far behind. */
int squash_if_deep(Stack *stack, Error *error);
