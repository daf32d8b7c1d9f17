/* `webhook add`, `ls`, `rm`, `log` and `retry`. None has a Permit: they are for the user and for admin tokens. */
#pragma once

#include "src/supervisor/operations.h"

extern const Route webhook_routes[OPERATION_COUNT];
