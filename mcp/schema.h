/* A tool's entry in tools/list, made from the catalog or from a mapped set. */
#pragma once

#include "mcp/tools.h"

/* JSON Schema's name for it. */
const char *schema_type_name(ValueType type);
Json *schema_new(const char *type);
/* Takes @item over. */
Json *schema_list_of(Json *item);
Json *schema_describe_tool(const ToolSet *tools, const Tool *tool);
