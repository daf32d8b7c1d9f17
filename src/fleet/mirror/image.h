/*
 * A session's image, if its owner has it, travels as a layer does. On the worker it has no name, so that no other owner
 * can ask for it, and it stays for as long as the mirror does.
 */
#pragma once

#include "src/fleet/mirror/stock.h"
#include "src/fleet/mirror/take.h"
#include "src/supervisor/sandbox.h"

/* Sets the member "image" of @params, unless we have none that is called @reference. */
int travelling_image_offer(Stock *stock, const char *state, const char *reference, Json *params, Error *error);

/* These take that member. The first gives the id of the mirror's copy, or NULL. */
char *travelling_image_find(const Sandbox *mirror, const Json *offered);
char *travelling_image_plant(const Sandbox *mirror, const Json *offered, const Taker *taker, const Digest *tree,
			     Error *error);
