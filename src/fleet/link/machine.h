/* What this machine has, and how hard it is pressed. */
#pragma once

#include "src/fleet/node.h"

/* Fills in each capacity that is 0, the pressure and the images. */
void machine_advertise(const char *state_directory, Node *node);
