/* Carries the terms of a session on a node through its life, on its owner. */
#pragma once

#include "src/supervisor/facility.h"

extern const Facility owner_facility;
