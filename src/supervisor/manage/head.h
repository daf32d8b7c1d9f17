/* The few facts of a sandbox's head with which its descriptions begin. */
#pragma once

#include "src/supervisor/request.h"

/* Syncs, and sets `sandbox_id`, `workspace_root`, `revision`, `layers` and `unapplied`; with no sandbox, zeroes. */
int head_describe(Request *request, Error *error);
