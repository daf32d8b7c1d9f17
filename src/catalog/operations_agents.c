/* What connects coding agents to ephrun. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation agents_operations[] = {
	{
		OPERATION_MCP, "mcp", GROUP_MANAGEMENT, .global = true, .local = true,
		.summary = "Serve MCP on stdin and stdout",
		.help = "Gives a coding agent tools for the project in the current directory. 'ephrun setup' registers it.",
		.arguments = ARGUMENTS(
			{ "set", VALUE_STRING, .flag = "set", .placeholder = "GROUP[,GROUP]",
			  .help = "The tools to serve: runtime (unless given), management, observability." },
			{ "env", VALUE_STRING, .list = true, .flag = "env", .letter = 'e', .placeholder = "NAME[=VALUE]",
			  .help = "Set a variable for every command, or pass one of the server's in." }),
		.result = FIELDS(WARNINGS),
	},
	END,
};
