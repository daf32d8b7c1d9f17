/* What a token without `admin` may do with each operation. */
#pragma once

#include "src/supervisor/operations.h"

/* Never NULL. */
const Permit *permit_of(const Operation *operation, const Route *route);
