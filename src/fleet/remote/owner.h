/* A session on a node, as its owner's core calls on it: starting it there, and carrying its terms through its life. */
#pragma once

#include "src/supervisor/exec/elsewhere.h"
#include "src/supervisor/facility.h"

extern const Elsewhere on_a_node;
extern const Facility owner_facility;
