/* The catalog's arguments and fields as JSON Schema 2020-12: in full, where those of MCP's tools are cut to a budget.
 */
#pragma once

#include "src/catalog/catalog.h"

/* A reference to a member of the document's `components`, such as "schemas" and "Error". */
Json *describe_reference(const char *kind, const char *name);
Json *describe_argument(const Argument *argument);
/* An object that has no members yet. */
Json *describe_no_arguments(void);
void describe_add_argument(Json *schema, const Argument *argument);
Json *describe_fields(const Field *fields);
/* Adds those that the others refer to, and "Error". */
void describe_shared(Json *schemas);
