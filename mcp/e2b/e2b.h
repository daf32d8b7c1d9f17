/* The tools of the npm package e2b-sandbox-mcp 1.0.1. What it calls a sandbox is one session with a lifetime. */
#pragma once

#include "mcp/mapped.h"

extern const MappedSet e2b_set;
