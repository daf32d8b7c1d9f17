/* The tools that one server offers: operations of the catalog, seen under the names and arguments that models use. */
#pragma once

#include "src/catalog/catalog.h"

typedef struct Tool {
	const Operation *operation;
	Argument *arguments; /* those that a model may give, as it gives them; the last has no name */
} Tool;

typedef struct ToolSet {
	Tool *items;
	size_t count;
	size_t capacity;
	unsigned groups; /* a bit for each OperationGroup */
} ToolSet;

/* @groups is as "runtime,management". */
int toolset_init(ToolSet *tools, const char *groups, Error *error);
void toolset_clear(ToolSet *tools);
const Tool *toolset_find(const ToolSet *tools, const char *name);
/* NULL if @operation is not served. */
const Tool *toolset_get(const ToolSet *tools, const Operation *operation);

static inline bool toolset_has_group(const ToolSet *tools, OperationGroup group)
{
	return tools->groups & 1U << group;
}

const char *tool_group_name(OperationGroup group);
/* The name under which a tool takes an operation's @argument; NULL if no model may give it. */
const char *tool_argument_name(const Argument *argument);

/*
 * Checks a model's @arguments (NULL for none) and moves them into the operation's params. Each implied argument that
 * the operation takes comes from @implied, and from nowhere else.
 */
Json *tool_make_params(const Tool *tool, Json *arguments, const Json *implied, Error *error);
