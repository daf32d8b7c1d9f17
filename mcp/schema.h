/* A tool's entry in tools/list, made from the catalog. */
#pragma once

#include "mcp/tools.h"

Json *schema_describe_tool(const Tool *tool);
