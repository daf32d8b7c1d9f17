/* The set `sandbox`: the tools, resources and prompts of sandbox.runtime.v1's server, over the operations `box.*`. */
#pragma once

#include "mcp/mapped.h"

#define SANDBOX_WORKFLOW_URI "sandbox://workflow"

extern const MappedSet sandbox_set;

/* tools.c */
extern const MappedTool sandbox_tools[];
extern const MappedTool sandbox_capabilities_reader;
extern const MappedTool sandbox_agents_reader;
