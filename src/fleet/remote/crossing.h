/* The owner's part of the connections that cross to a twin, or come from it. One that cannot be made is closed. */
#pragma once

#include "src/fleet/remote/tether.h"

/* Accepts a connection on @listener, and leads it to @port of the twin. */
void crossing_lead(Tether *tether, int listener, uint16_t port);
/* For a LINE_KNOCK. Only an inlet leads anywhere, and only to that port of the anchor. */
void crossing_take_knock(Tether *tether, uint32_t id, uint16_t port);
