/*
 * A microvm session is a strict one at home, which holds its files, its network rules and its commands' records, and
 * runs nothing but stand-ins. Its guest is made for its first command, and ends with its runtime.
 */
#pragma once

#include "src/supervisor/facility.h"

extern const Facility microvm_facility;
