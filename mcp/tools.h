/*
 * The tools that one server offers: operations of the catalog, seen under the names and arguments that models use, or
 * else one mapped set.
 */
#pragma once

#include "mcp/mapped.h"

typedef struct Tool {
	const char *name;
	const Operation *operation;
	Argument *arguments; /* those that a model may give, as it gives them; the last has no name */
	const MappedTool *mapped; /* in place of those two */
} Tool;

typedef struct ToolSet {
	Tool *items;
	size_t count;
	size_t capacity;
	unsigned groups; /* a bit for each OperationGroup */
	const MappedSet *mapped; /* in place of any group */
} ToolSet;

/* @groups is as "runtime,management", or the name of a mapped set. */
int toolset_init(ToolSet *tools, const char *groups, Error *error);
void toolset_clear(ToolSet *tools);
const Tool *toolset_find(const ToolSet *tools, const char *name);
/* NULL if @operation is not served. */
const Tool *toolset_get(const ToolSet *tools, const Operation *operation);

static inline bool toolset_has_group(const ToolSet *tools, OperationGroup group)
{
	return tools->groups & 1U << group;
}

/* What --set needs for a server to have the tool @name; NULL if none has it. */
const char *tool_find_set(const char *name);

/* ERROR_USAGE, with the tool's signature as the hint, unless @given are what @declared allow. */
int tool_check_arguments(const char *name, const Argument *declared, const Json *given, Error *error);
/*
 * Checks a model's @arguments (NULL for none) and moves them into the operation's params. Each implied argument that
 * the operation takes comes from @implied, and from nowhere else. So does `sandbox_id`, unless the model gave it.
 */
Json *tool_make_params(const Tool *tool, Json *arguments, const Json *implied, Error *error);
