/* The operations `share.create`, `share.ls` and `share.rm`. None has a permit, so a token needs `admin` for each. */
#pragma once

#include "src/supervisor/operations.h"

extern const Route share_routes[OPERATION_COUNT];
