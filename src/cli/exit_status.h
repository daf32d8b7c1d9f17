/* The exit status that goes with a result or a failure. */
#pragma once

#include "src/catalog/catalog.h"

/* Besides these, src/base/stream.h has those of the operations that exit as a command did. */
enum {
	EXIT_USAGE = 2,
	EXIT_REFUSED = 3,
	EXIT_NEEDS_USER = 4,
};

int exit_status_of_result(const Operation *operation, const Json *params, const Json *result);
/* @operation is NULL if the command line named none. */
int exit_status_of_failure(const Operation *operation, ErrorCode code);
