/* A project's controller, and its control conversation. */
#include "src/catalog/declare.h"

/* clang-format off */

#define ROUTE_WORD \
	{ "slug", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "SLUG", \
	  .help = "The project, or its route.", .tool_help = "" }
#define ROUTE { "route", VALUE_STRING, .help = "The conversation's address." }
#define CONTROLLER_FIELDS \
	{ "slug", VALUE_STRING, .help = "The project's name." }, \
	{ "controller", VALUE_OBJECT, .optional = true, .fields = controller_fields, .help = "If it has one." }
#define WAIT_FOR_REST \
	{ "wait_ms", VALUE_DURATION, .flag = "wait", .placeholder = "TIME", \
	  .help = "While it is running or due, wait up to so long." }

const Field controller_fields[] = {
	{ "state", VALUE_STRING, .help = "idle, due, running or paused." },
	{ "command", VALUE_STRING, .optional = true, .help = "Its command line." },
	{ "agent", VALUE_STRING, .optional = true, .help = "Or its agent's profile." },
	{ "model", VALUE_STRING, .optional = true, .help = "The model that was asked for." },
	{ "prompt", VALUE_STRING, .optional = true, .help = "What the agent is told." },
	{ "terms", VALUE_OBJECT, .help = "What it and its missions are given, as `run` takes that." },
	{ "every_ms", VALUE_INTEGER, .help = "Its schedule; 0 for none." },
	{ "timeout_ms", VALUE_INTEGER, .help = "How long a run may take." },
	{ "runs", VALUE_INTEGER, .help = "How many have begun, of any controller of the project." },
	{ "failures", VALUE_INTEGER, .help = "How many of the last have failed." },
	{ "ended_ms", VALUE_INTEGER, .optional = true, .help = "When the last ended, in milliseconds since 1970." },
	{ "next_ms", VALUE_INTEGER, .optional = true, .help = "When the next begins, unless something wakes it sooner." },
	{ "mission_id", VALUE_STRING, .optional = true, .help = "The last run that is a mission." },
	END,
};

static const Field delivery_fields[] = {
	{ "id", VALUE_INTEGER, .help = "Its number in the conversation, from 1." },
	{ "time_ms", VALUE_INTEGER, .help = "When it came, in milliseconds since 1970." },
	{ "from", VALUE_STRING, .help = "user, coordinator, controller, mission or ephrun." },
	{ "mission_id", VALUE_STRING, .optional = true, .help = "The mission whose result it is." },
	{ "text", VALUE_STRING, .help = "Its words." },
	END,
};

const Operation control_operations[] = {
	{
		OPERATION_PROJECT_SAY, "project.say", GROUP_MISSIONS, .mutates = true, .global = true, .key_in_tool = true,
		.tool = "message_project",
		.tool_help = "Post to a project's conversation, and wake its controller. A last line "
			     "[CTRL: slug | mode=active | next=text], or mode=blocked:cause, sets its status.",
		.summary = "Post to a project's conversation",
		.help = "The message wakes the project's controller, or reaches whichever runs next. If it ends in "
			"[CTRL: SLUG | mode=active | next=TEXT], or with mode=blocked:CAUSE or mode=paused, it sets the "
			"project's status too.",
		.arguments = ARGUMENTS(
			ROUTE_WORD,
			{ "text", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "TEXT",
			  .help = "The message; - on the command line for standard input.", .tool_help = "" },
			GRANTED_TERMS),
		.result = FIELDS(ROUTE, { "id", VALUE_INTEGER, .help = "The delivery's number." }, MUTATED),
	},
	{
		OPERATION_PROJECT_LOG, "project.log", GROUP_MISSIONS, .global = true,
		.tool = "get_project_conversation",
		.tool_help = "A page of a project's conversation: messages, missions' results and its controller's reports.",
		.summary = "Read a project's conversation",
		.help = "Messages, the results of its missions, receipts, answers and its controller's reports, oldest first.",
		.arguments = ARGUMENTS(
			ROUTE_WORD,
			{ "after", VALUE_INTEGER, .flag = "after", .placeholder = "ID",
			  .help = "Begin after this delivery, or an earlier answer's cursor; 0 for the oldest." },
			{ "last_n", VALUE_INTEGER, .flag = "last", .letter = 'n', .placeholder = "N", .positive = true,
			  .excludes = "after", .help = "Begin with the last so many; 20 by default." },
			{ "wait_ms", VALUE_DURATION, .flag = "wait", .placeholder = "TIME",
			  .help = "If there is none yet, wait so long for one." }),
		.result = FIELDS(
			ROUTE,
			OBJECTS("deliveries", delivery_fields, "Oldest first."),
			{ "cursor", VALUE_INTEGER, .help = "As `after`, for the next page." },
			{ "more", VALUE_BOOLEAN, .help = "That has deliveries already." },
			WARNINGS),
	},
	{
		OPERATION_PROJECT_CONTROLLER_SHOW, "project.show_controller", GROUP_MISSIONS, .global = true, .no_command = true,
		.tool = "get_project_controller",
		.tool_help = "A project's controller, and when it runs next.",
		.summary = "Show a project's controller",
		.help = "As project.controller answers, without being a change.",
		.arguments = ARGUMENTS(SLUG_WORD, WAIT_FOR_REST),
		.result = FIELDS(CONTROLLER_FIELDS, WARNINGS),
	},
	{
		OPERATION_PROJECT_CONTROLLER, "project.controller", GROUP_MISSIONS, .mutates = true, .global = true,
		.destructive = true, .key_in_tool = true,
		.tool = "set_project_controller",
		.tool_help = "Set, wake or remove the command or agent that dispatches a project's missions. It wakes when one "
			     "ends, and on a receipt, an answer, a message or its schedule.",
		.summary = "Show, set, wake or remove a project's controller",
		.help = "A controller reads the project's state and dispatches work, with 'ephrun project' and 'ephrun mission' "
			"in its session. It wakes on its schedule, when a mission ends, and after a receipt, an answer or a "
			"message. The flags for variables, network, limits, mounts and secrets go with --command or --agent; "
			"the missions that it starts get the same, and can be given no more.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			{ "command", VALUE_STRING, .flag = "command", .placeholder = "CMD", .excludes = "agent",
			  .help = "A command line, which runs on head. It replaces the former controller." },
			{ "agent", VALUE_STRING, .flag = "agent", .placeholder = "PROFILE", .needs = "prompt",
			  .help = "Or an agent, with a new mission for each run." },
			{ "prompt", VALUE_STRING, .flag = "prompt", .placeholder = "TEXT", .needs = "agent",
			  .help = "What the agent is told each time, before the news." },
			{ "model", VALUE_STRING, .flag = "model", .placeholder = "NAME", .needs = "agent", .help = "The agent's model." },
			{ "every_ms", VALUE_DURATION, .flag = "every", .placeholder = "TIME",
			  .help = "Also wake it so long after its last run; 0 for never, as at first." },
			{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME", .positive = true,
			  .help = "Stop a run after this long; 30 minutes at first." },
			{ "wake", VALUE_BOOLEAN, .flag = "wake", .help = "Run it now, or once more if it is running." },
			{ "remove", VALUE_BOOLEAN, .flag = "remove", .help = "Remove it, and stop its run. Its missions go on." },
			WAIT_FOR_REST,
			{ "env", VALUE_STRING, .list = true, .flag = "env", .letter = 'e', .placeholder = "NAME[=VALUE]",
			  .not_in_tool = true, .help = "Set a variable, or pass one of yours in." },
			TERMS_ARGUMENTS,
			GRANTED_TERMS,
			{ "granted_env", VALUE_STRING, .list = true, .form = FORM_IMPLIED,
			  .help = "The variables that an MCP server was given, as NAME or NAME=VALUE." },
			{ "directory", VALUE_STRING, .form = FORM_IMPLIED, .help = "Where relative paths in the terms start." },
			{ "environment", VALUE_STRING, .list = true, .form = FORM_IMPLIED,
			  .help = "The caller's environment, as NAME=VALUE. Only an allowlist of it is kept." }),
		.result = FIELDS(CONTROLLER_FIELDS, MUTATED),
	},
	END,
};
