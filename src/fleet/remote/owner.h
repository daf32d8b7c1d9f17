/* A session on a node, as its owner's core calls on it: starting it there, its commands and its ports. */
#pragma once

#include "src/supervisor/exec/elsewhere.h"

/* In the session's directory, while it runs: its `run` and its `home`, for the next supervisor. */
#define RUNNING RUNTIME_FOREIGN_PREFIX "running"

extern const Elsewhere on_a_node;
