/* The library of skills, instructions and MCP servers. */
#include "src/catalog/declare.h"

/* clang-format off */

#define KIND { "kind", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "KIND", \
	       .choices = CHOICES("skill", "instructions", "mcp-server"), .help = "What it is." }
#define STATE \
	{ "path", VALUE_STRING, .help = "The library's directory." }, \
	{ "commit", VALUE_STRING, .optional = true, .help = "Its HEAD, which a new mission gets." }

static const Field item_fields[] = {
	{ "name", VALUE_STRING, .help = "As a mission names it." },
	{ "description", VALUE_STRING, .help = "A skill's own, the first line of instructions, or a server's program." },
	{ "by_default", VALUE_BOOLEAN, .help = "The settings choose it for every mission." },
	{ "problem", VALUE_STRING, .optional = true, .help = "Why it cannot be used." },
	END,
};

const Operation library_operations[] = {
	{
		OPERATION_LIBRARY_INIT, "library.init", GROUP_MISSIONS, .global = true, .local = true,
		.summary = "Make the library, or clone one",
		.help = "It is a git repository beside your settings, unless 'path' under [library] there names another place.",
		.arguments = ARGUMENTS(
			{ "url", VALUE_STRING, .form = FORM_WORD, .placeholder = "URL", .help = "A repository to clone." }),
		.result = FIELDS(STATE),
	},
	{
		OPERATION_LIBRARY_LS, "library.ls", GROUP_MISSIONS, .global = true,
		.tool = "list_library",
		.tool_help = "List the skills, instructions and MCP servers that a mission can be given.",
		.summary = "List the library's skills, instructions and MCP servers",
		.help = "As they are committed, which is how a mission gets them.",
		.arguments = (const Argument[]) { END },
		.result = FIELDS(
			STATE,
			OBJECTS("skills", item_fields, "By name."),
			OBJECTS("instructions", item_fields, "By name."),
			OBJECTS("mcp_servers", item_fields, "By name."),
			WARNINGS),
	},
	{
		OPERATION_LIBRARY_ADD, "library.add", GROUP_MISSIONS, .global = true, .local = true,
		.summary = "Copy something into the library, and commit it",
		.help = "A skill is a directory with a SKILL.md. Instructions are a Markdown file. An MCP server is a JSON file "
			"with command, args and env. It takes the place of one with the same name.",
		.arguments = ARGUMENTS(
			KIND,
			{ "source", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "PATH", .help = "What to copy." },
			{ "name", VALUE_STRING, .flag = "name", .placeholder = "NAME",
			  .help = "What to call it; by default, as PATH is called." }),
		.result = FIELDS(STATE, { "name", VALUE_STRING, .help = "Its name." }),
	},
	{
		OPERATION_LIBRARY_RM, "library.rm", GROUP_MISSIONS, .global = true, .local = true, .destructive = true,
		.summary = "Remove something from the library, and commit that",
		.help = "Missions that have it keep it.",
		.arguments = ARGUMENTS(
			KIND,
			{ "name", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "NAME", .help = "Its name." }),
		.result = FIELDS(STATE, { "name", VALUE_STRING, .help = "Its name." }),
	},
	{
		OPERATION_LIBRARY_SYNC, "library.sync", GROUP_MISSIONS, .global = true, .local = true,
		.summary = "Commit your edits of the library, pull and push",
		.help = "Without a remote called origin it only commits. A merge that conflicts is taken back.",
		.arguments = ARGUMENTS(
			{ "no_push", VALUE_BOOLEAN, .flag = "no-push", .help = "Keep your own commits to yourself." }),
		.result = FIELDS(STATE),
	},
	END,
};
