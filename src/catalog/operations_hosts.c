/* What connects coding agents to ephrun. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation hosts_operations[] = {
	{
		OPERATION_MCP, "mcp", GROUP_MANAGEMENT, .global = true, .local = true,
		.summary = "Serve MCP on stdin and stdout",
		.help = "Gives a coding agent tools for the project in the current directory. 'ephrun setup' registers it.",
		.arguments = ARGUMENTS(
			{ "set", VALUE_STRING, .flag = "set", .placeholder = "GROUP[,GROUP]",
			  .help = "The tools to serve: runtime (unless given), management, observability, missions; or e2b or sandbox, alone." },
			{ "env", VALUE_STRING, .list = true, .flag = "env", .letter = 'e', .placeholder = "NAME[=VALUE]",
			  .help = "Set a variable for every command, or pass one of the server's in." },
			{ "no_own_branch", VALUE_BOOLEAN, .flag = "no-own-branch",
			  .help = "Leave git in new sessions as it is in the checkout, not on a branch of their own." },
			{ "checkout", VALUE_PATH, .flag = "checkout", .placeholder = "DIR",
			  .help = "With the set e2b or sandbox: start each sandbox as a copy of this project, and not empty." },
			{ "templates", VALUE_STRING, .list = true, .flag = "template", .placeholder = "ID[=IMAGE]",
			  .help = "With the set e2b or sandbox: offer this template, as the image of that name. For e2b, 'base' is the default root." },
			{ "share", VALUE_BOOLEAN, .flag = "share",
			  .help = "With the set e2b or sandbox: let its tools give shared URLs, which anyone who has them can open." },
			{ "logins", VALUE_STRING, .list = true, .flag = "login", .placeholder = "URL=VARIABLE",
			  .help = "With the set e2b: have the git tools log in to that server with the token in this variable of --env." },
			TERMS_ARGUMENTS),
		.result = FIELDS(WARNINGS),
	},
	{
		OPERATION_SETUP, "setup", GROUP_MANAGEMENT, .global = true, .local = true,
		.summary = "Register the MCP servers and the skill with your coding agents",
		.help = "Finds Claude Code, Codex, Gemini CLI, OpenCode and Grok, and keeps all else in their settings. Run it "
			"again after moving ephrun. It exits 1 if it had to leave a file alone.",
		.arguments = ARGUMENTS(
			{ "agents", VALUE_STRING, .list = true, .form = FORM_WORD, .placeholder = "AGENT", .excludes = "print",
			  .help = "Only these, found or not: claude, codex, gemini, opencode, grok." },
			{ "remove", VALUE_BOOLEAN, .flag = "remove", .excludes = "print", .help = "Take out what setup put in." },
			{ "missions", VALUE_BOOLEAN, .flag = "missions", .excludes = "remove",
			  .help = "Also register the tools that start missions and keep projects, which can spend money." },
			{ "print", VALUE_STRING, .flag = "print", .placeholder = "CLIENT",
			  .help = "Change nothing, and print the entry for an agent, cursor, vscode, windsurf, cline, roo, "
				  "claude-desktop, goose or any other host." }),
		.result = FIELDS(
			OBJECTS("files", FIELDS(
				{ "agent", VALUE_STRING, .help = "Whose file it is." },
				{ "kind", VALUE_STRING, .help = "servers or skill." },
				{ "path", VALUE_STRING, .help = "The file." },
				{ "state", VALUE_STRING, .help = "added, updated, removed, unchanged or failed." },
				FAILURE("error", "Why it was left alone.")), "Each file that setup looked at."),
			{ "entry", VALUE_OBJECT, .optional = true, .help = "With --print.", .fields = FIELDS(
				{ "client", VALUE_STRING, .help = "The host's name, or other." },
				{ "where", VALUE_STRING, .help = "Where the text goes." },
				{ "project", VALUE_STRING, .optional = true, .help = "The directory that it names." },
				{ "text", VALUE_STRING, .help = "JSON, TOML or YAML." }) },
			WARNINGS),
	},
	END,
};
