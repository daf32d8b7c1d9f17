/*
 * An operation's result or failure as the result of tools/call. Some clients show a model only the text and others only
 * `structuredContent`, so each says everything.
 */
#pragma once

#include "mcp/tools.h"

/* What an answer's text stays under, unless the call asked for more. One client cuts results at 20,000 bytes. */
#define ANSWER_SIZE 19000

/* These take over @result and @failure. */
Json *answer_result(const ToolSet *tools, const Tool *tool, const Json *params, Json *result);
Json *answer_failure(const ToolSet *tools, const Tool *tool, Json *failure);
