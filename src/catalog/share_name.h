/* The first part of a shared URL's host, as both `share create` and `http` make it. */
#pragma once

#include "src/base/error.h"

/* Allocated: @chosen in lower case, or with NULL, 128 random bits. ERROR_USAGE if it cannot be part of a host. */
char *share_name_choose(const char *chosen, Error *error);
