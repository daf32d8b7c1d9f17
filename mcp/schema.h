/* A tool's entry in tools/list, made from the catalog or from a mapped set. */
#pragma once

#include "mcp/tools.h"

Json *schema_describe_tool(const ToolSet *tools, const Tool *tool);
