/* Sandboxes and their layers. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation manage_operations[] = {
	{
		OPERATION_SANDBOX_CREATE, "sandbox.create", GROUP_MANAGEMENT, .mutates = true, .global = true,
		.tool = "create_sandbox",
		.tool_help = "Snapshot a project so that sessions can start in it. Gives the project's default sandbox, made "
			     "if need be. Pass its sandbox_id to other tools unless this is the server's own project.",
		.summary = "Snapshot a project, or make more sandboxes of it",
		.help = "Gives the checkout's default sandbox, which is its oldest, and makes it if there is none. With "
			"--count it makes new ones, each with a head and sessions of its own; to each, what another applies "
			"is an edit of yours. With --empty it makes one that has no checkout: its project starts with no files, at "
			"/workspace, and its work leaves by 'ephrun export'.",
		.arguments = ARGUMENTS(
			{ "workspace_root", VALUE_PATH, .required = true, .form = FORM_WORD, .placeholder = "DIR",
			  .waived_by = CHOICES("empty"), .help = "The project's directory, or one within it." },
			{ "empty", VALUE_BOOLEAN, .flag = "empty", .excludes = "workspace_root",
			  .help = "Make one with no checkout.", .tool_help = "No project: start with no files." },
			{ "name", VALUE_STRING, .flag = "name", .placeholder = "NAME", .needs = "empty", .excludes = "count",
			  .help = "Give the tenant's empty sandbox of this name, and make it only if there is none.",
			  .tool_help = "The same name gives the same empty sandbox." },
			{ "tenant", VALUE_STRING, .flag = "tenant", .placeholder = "NAME", .not_in_tool = true,
			  .help = "Whose it is: 'default' unless given, and with a token that token's tenant." },
			{ "image", VALUE_STRING, .flag = "image", .placeholder = "NAME",
			  .help = "The image that its new sessions run on, unless they name another. Empty for none.",
			  .tool_help = "One from list_images, for its new sessions to run on. Default: the host's programs." },
			{ "count", VALUE_INTEGER, .flag = "count", .placeholder = "COUNT", .maximum = SANDBOX_CREATE_MAX,
			  .help = "Make this many new, independent sandboxes instead, from 1 to 16." },
			{ "directory", VALUE_STRING, .form = FORM_IMPLIED, .help = "Where a relative path starts." },
			{ "environment", VALUE_STRING, .list = true, .form = FORM_IMPLIED,
			  .help = "The caller's environment, as NAME=VALUE." }),
		.result = FIELDS(
			{ "sandbox_id", VALUE_STRING, .help = "The first of the sandboxes." },
			{ "workspace_root", VALUE_STRING, .help = "The project's root." },
			{ "tenant", VALUE_STRING, .help = "Whose they are." },
			OBJECTS("sandboxes", FIELDS(
				{ "sandbox_id", VALUE_STRING, .help = "Its id." },
				{ "created", VALUE_BOOLEAN, .help = "It was not there before." },
				{ "default", VALUE_BOOLEAN, .help = "Calls from this project that name no sandbox reach it." },
				{ "revision", VALUE_INTEGER, .help = "Head." }), "Oldest first."),
			MUTATED),
	},
	{
		OPERATION_SANDBOX_INSPECT, "sandbox.inspect", GROUP_MANAGEMENT,
		.tool = "inspect_sandbox",
		.tool_help = "Describe a sandbox: its project, head, sessions and unapplied work.",
		.summary = "Describe a sandbox",
		.help = "Shows the sandbox of this directory, or the one that --sandbox names. It makes none.",
		.result = FIELDS(
			{ "exists", VALUE_BOOLEAN, .help = "If false, the directory has no sandbox yet, and the rest is missing." },
			{ "sandbox_id", VALUE_STRING, .optional = true, .help = "Its id." },
			{ "workspace_root", VALUE_STRING, .optional = true, .help = "The project's root." },
			{ "empty", VALUE_BOOLEAN, .optional = true, .help = "It has no checkout." },
			{ "name", VALUE_STRING, .optional = true, .help = "Of one with no checkout, if it was given one." },
			{ "default", VALUE_BOOLEAN, .optional = true, .help = "It is the checkout's default sandbox." },
			{ "image", VALUE_STRING, .optional = true, .help = "What its new sessions run on, if it was given one." },
			{ "tenant", VALUE_STRING, .optional = true, .help = "Whose it is." },
			{ "created_ms", VALUE_INTEGER, .optional = true, .help = "In milliseconds since 1970." },
			{ "revision", VALUE_INTEGER, .optional = true, .help = "Head." },
			{ "layers", VALUE_INTEGER, .optional = true, .help = "How many layers head is made of." },
			{ "unapplied", VALUE_INTEGER, .optional = true, .help = "How many published changes the checkout lacks." },
			{ "sessions", VALUE_INTEGER, .optional = true, .help = "How many sessions are open." },
			{ "closed_sessions", VALUE_INTEGER, .optional = true, .help = "How many can be restored." },
			WARNINGS),
	},
	{
		OPERATION_DIRECTORIES, "directories", GROUP_MANAGEMENT, .global = true, .no_command = true,
		.tool = "list_workspace_directories",
		.tool_help = "List directories that create_sandbox may take: those this server may reach, or those in path.",
		.summary = "List directories that could be projects",
		.help = "Without a path, lists the caller's own project and the directories that the settings allow. With "
			"one, lists the directories in it, but for links and hidden ones.",
		.arguments = ARGUMENTS(
			{ "path", VALUE_PATH, .form = FORM_WORD, .placeholder = "DIR", .help = "The directory to look in." },
			{ "directory", VALUE_STRING, .form = FORM_IMPLIED, .help = "Where a relative path starts." },
			{ "environment", VALUE_STRING, .list = true, .form = FORM_IMPLIED,
			  .help = "The caller's environment, as NAME=VALUE." }),
		.result = FIELDS(
			OBJECTS("directories", FIELDS(
				{ "path", VALUE_STRING, .help = "Absolute." },
				{ "git", VALUE_BOOLEAN, .help = "It is the top of a git repository." },
				{ "sandbox_id", VALUE_STRING, .optional = true, .help = "Its default sandbox, if it has one." }),
				"By name."),
			OMITTED("directories"),
			WARNINGS),
	},
	{
		OPERATION_SQUASH, "squash", GROUP_MANAGEMENT, .mutates = true,
		.tool = "squash_layerstacks",
		.tool_help = "Join head's layers into one. Files, sessions and history do not change.",
		.summary = "Join head's layers into one",
		.help = "Squashing happens by itself, as far as it pays. This goes all the way, now. Sessions keep the layers "
			"that they have, and the history stays whole.",
		.result = FIELDS(
			{ "revision", VALUE_INTEGER, .help = "Head, which a squash does not move." },
			{ "layers_before", VALUE_INTEGER, .help = "How many layers head was made of." },
			{ "layers_after", VALUE_INTEGER, .help = "How many it is made of now." },
			MUTATED),
	},
	{
		OPERATION_LAYERS, "layers", GROUP_OBSERVABILITY,
		.tool = "layerstack",
		.tool_help = "List the sandbox's layers, their sizes, and who holds each.",
		.summary = "List layers, and who holds them",
		.help = "A layer stays for as long as anything holds it. Layers share files by hard links, so their sizes "
			"can add up to more than the disk holds.",
		.result = FIELDS(
			{ "revision", VALUE_INTEGER, .help = "Head; 0 if there is no sandbox yet." },
			OBJECTS("layers", FIELDS(
				{ "id", VALUE_INTEGER, .help = "Its number." },
				{ "bytes", VALUE_INTEGER, .help = "Its size on the disk." },
				{ "held_by", VALUE_STRING, .list = true,
				  .help = "Any of head, checkout (its merge base), git, history, session, closed_session and spare." },
				{ "sessions", VALUE_STRING, .list = true, .help = "The first 8 open sessions that hold it." },
				{ "session_count", VALUE_INTEGER, .help = "How many open sessions hold it." }),
				"Head's from the top down, then the rest, newest first."),
			OMITTED("layers"),
			WARNINGS),
	},
	END,
};
