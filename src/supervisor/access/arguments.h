/* Which arguments a token without `admin` may give, and with which values. */
#pragma once

#include "src/supervisor/operations.h"

/* It drops those that @permit lacks and that ask for nothing, such as `false`: generated clients send them. */
int arguments_check(Request *request, const Permit *permit, Error *error);
