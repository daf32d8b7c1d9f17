/* MCP on stdin and stdout, one message a line. */
#pragma once

#include "mcp/server.h"

/* Serves until stdin has ended and every call is answered, or until nobody reads stdout. */
int mcp_serve_stdio(const McpOptions *options, Error *error);
