/* Missions: unattended runs of coding agents. */
#include "src/catalog/declare.h"

/* clang-format off */

#define STATUSES "pending", "active", "needs_you", "completed", "failed", "interrupted"
#define MISSION { "mission", VALUE_OBJECT, .fields = mission_fields, .help = "The mission." }
#define WAIT { "wait", VALUE_BOOLEAN, .flag = "wait", .not_in_tool = true, \
	       .help = "Then wait as 'ephrun mission wait' does. For the command line alone." }
#define TIME_ARGUMENTS \
	{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME", \
	  .help = "Stop a turn of the agent after this long; 12h unless the settings say otherwise. 0 for never.", \
	  .tool_help = "Stop a turn after this long; 12 hours by default" }, \
	{ "stall_ms", VALUE_DURATION, .flag = "stall", .placeholder = "TIME", \
	  .help = "Stop it when it has been silent this long; 30m unless the settings say otherwise. 0 for never.", \
	  .tool_help = "Stop it after this much silence; 30 minutes by default" }

const Field spend_fields[] = {
	{ "requests", VALUE_INTEGER, .help = "Answers of models, through the gateway." },
	{ "input_tokens", VALUE_INTEGER, .help = "Tokens in, with those that were cached." },
	{ "output_tokens", VALUE_INTEGER, .help = "Tokens out." },
	{ "cost_usd_micros", VALUE_INTEGER, .help = "In millionths of a US dollar, at the prices in the settings." },
	END,
};

const Field mission_fields[] = {
	{ "id", VALUE_STRING, .help = "Its id." },
	{ "status", VALUE_STRING, .help = "pending, active, needs_you, completed, failed or interrupted." },
	{ "reason", VALUE_STRING, .optional = true, .help = "Why, in a word: published, review, question, crashed and so on." },
	{ "detail", VALUE_STRING, .optional = true, .help = "Why, in a sentence; or the agent's question." },
	{ "hint", VALUE_STRING, .optional = true, .help = "What to do next." },
	{ "answer", VALUE_STRING, .optional = true, .help = "The agent's last message in its last turn." },
	{ "title", VALUE_STRING, .help = "Its title." },
	{ "agent", VALUE_STRING, .help = "The agent's profile." },
	{ "model", VALUE_STRING, .optional = true, .help = "The model that was asked for." },
	{ "library_commit", VALUE_STRING, .optional = true, .help = "Of the library, if it has anything from there." },
	{ "conversation", VALUE_STRING, .optional = true, .help = "The agent's own id for the conversation." },
	{ "slug", VALUE_STRING, .optional = true, .help = "Its project." },
	{ "track", VALUE_STRING, .optional = true, .help = "The track that it is an attempt on." },
	{ "session", VALUE_STRING, .help = "The name of its session." },
	{ "sandbox_id", VALUE_STRING, .help = "The sandbox of that." },
	{ "checkout", VALUE_STRING, .optional = true, .help = "The sandbox's checkout." },
	{ "directory", VALUE_STRING, .help = "The mission's own directory." },
	{ "created_ms", VALUE_INTEGER, .help = "When it was made, in milliseconds since 1970." },
	{ "updated_ms", VALUE_INTEGER, .help = "When something last happened." },
	{ "turns", VALUE_INTEGER, .help = "How often the agent has been run." },
	{ "messages_waiting", VALUE_INTEGER, .optional = true, .help = "Those that the agent has yet to be given." },
	{ "revision", VALUE_INTEGER, .optional = true, .help = "The last revision that it published itself." },
	{ "usage", VALUE_OBJECT, .optional = true, .fields = spend_fields, .help = "What it has spent." },
	END,
};

static const Field event_fields[] = {
	{ "time_ms", VALUE_INTEGER, .help = "When it was read." },
	{ "turn", VALUE_INTEGER, .help = "The run of the agent, from 1." },
	{ "type", VALUE_STRING, .help = "message, thinking, tool_call, tool_result, usage, error or result." },
	{ "text", VALUE_STRING, .optional = true, .help = "Its words; a tool's input, as JSON; or a tool's output." },
	{ "role", VALUE_STRING, .optional = true, .help = "Of a message: user or assistant." },
	{ "tool", VALUE_STRING, .optional = true, .help = "Of a tool_call: the tool's name." },
	{ "call_id", VALUE_STRING, .optional = true, .help = "Pairs a tool_call with its tool_result." },
	{ "failed", VALUE_BOOLEAN, .optional = true, .help = "Of a tool_result." },
	{ "input_tokens", VALUE_INTEGER, .optional = true, .help = "Of usage, as the agent counts it." },
	{ "output_tokens", VALUE_INTEGER, .optional = true, .help = "The same." },
	{ "status", VALUE_STRING, .optional = true, .help = "Of a result: the mission's status." },
	{ "reason", VALUE_STRING, .optional = true, .help = "And its reason." },
	{ "last_kept", VALUE_BOOLEAN, .optional = true, .help = "The events have reached their limit; only results follow." },
	END,
};

const Operation mission_operations[] = {
	{
		OPERATION_MISSION_START, "mission.start", GROUP_MISSIONS, .mutates = true, .key_in_tool = true,
		.tool = "start_mission",
		.tool_help = "Run a coding agent unattended, in a session of its own. Returns at once.",
		.summary = "Run a coding agent unattended",
		.help = "The agent works in a session of its own, and reaches its model through the gateway, which holds the "
			"key. Its work is left for review, unless --publish or its project's grant says to publish it.",
		.arguments = ARGUMENTS(
			{ "agent", VALUE_STRING, .required = true, .flag = "agent", .placeholder = "PROFILE",
			  .help = "claude, codex, opencode, gemini, grok, or a profile of the user's own." },
			{ "prompt", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "PROMPT",
			  .help = "What to do; - on the command line for standard input.", .tool_help = "What to do" },
			{ "slug", VALUE_STRING, .flag = "project", .placeholder = "SLUG",
			  .help = "The project that it works toward, under whose grant it runs." },
			{ "track", VALUE_STRING, .flag = "track", .placeholder = "KEY", .needs = "slug",
			  .help = "The project's track that it is an attempt on." },
			{ "title", VALUE_STRING, .flag = "title", .placeholder = "TEXT",
			  .help = "For lists and the publish; the prompt's first line by default." },
			{ "model", VALUE_STRING, .flag = "model", .placeholder = "NAME",
			  .help = "The model, or a chain of the settings; the agent's own choice by default." },
			{ "publish", VALUE_BOOLEAN, .flag = "publish",
			  .help = "Publish its work, through the check. In a project the grant decides." },
			{ "review", VALUE_BOOLEAN, .flag = "review", .excludes = "publish",
			  .help = "Leave its work for review, whatever the grant allows." },
			{ "check", VALUE_STRING, .flag = "check", .placeholder = "CMD",
			  .help = "A command line that must pass for the publish, after any configured check." },
			{ "skills", VALUE_STRING, .list = true, .flag = "skill", .placeholder = "NAME",
			  .help = "A skill of the library, besides those that the settings choose." },
			{ "instructions", VALUE_STRING, .list = true, .flag = "instructions", .placeholder = "NAME",
			  .help = "The same for standing instructions." },
			{ "mcp_servers", VALUE_STRING, .list = true, .flag = "mcp-server", .placeholder = "NAME",
			  .help = "The same for an MCP server, which runs inside the session." },
			WAIT,
			TIME_ARGUMENTS,
			BUDGET_ARGUMENTS,
			{ "session", VALUE_NAME, .flag = "session", .letter = 's', .placeholder = "NAME", .not_in_tool = true,
			  .help = "The name for its session; its id by default." },
			{ "env", VALUE_STRING, .list = true, .flag = "env", .letter = 'e', .placeholder = "NAME[=VALUE]",
			  .not_in_tool = true, .help = "Set a variable, or pass one of yours in." },
			OWN_BRANCH_ARGUMENTS,
			{ "no_own_branch", VALUE_BOOLEAN, .flag = "no-own-branch", .excludes = "from", .not_in_tool = true,
			  .help = "Leave git as it is in the checkout; else --own-branch is the default." },
			TERMS_ARGUMENTS,
			GRANTED_TERMS,
			{ "granted_env", VALUE_STRING, .list = true, .form = FORM_IMPLIED,
			  .help = "The variables that an MCP server was given, as NAME or NAME=VALUE." }),
		.result = FIELDS(MISSION, MUTATED),
	},
	{
		OPERATION_MISSION_LS, "mission.ls", GROUP_MISSIONS, .global = true,
		.tool = "list_missions",
		.tool_help = "List missions, newest first.",
		.summary = "List missions",
		.help = "Those of all sandboxes, newest first.",
		.arguments = ARGUMENTS(
			{ "slug", VALUE_STRING, .flag = "project", .placeholder = "SLUG", .help = "Only this project's." },
			{ "track", VALUE_STRING, .flag = "track", .placeholder = "KEY", .needs = "slug",
			  .help = "Only the attempts on this track." },
			{ "status", VALUE_STRING, .flag = "status", .choices = CHOICES(STATUSES), .help = "Only those with this status." },
			{ "limit", VALUE_INTEGER, .flag = "limit", .letter = 'n', .placeholder = "N", .positive = true,
			  .maximum = 5000, .help = "At most so many; 50 by default, and 20 through MCP." },
			{ "after", VALUE_STRING, .flag = "after", .placeholder = "ID", .help = "Go on from an earlier answer's next_after." }),
		.result = FIELDS(
			OBJECTS("missions", mission_fields, "Without their hints and answers."),
			{ "next_after", VALUE_STRING, .optional = true, .help = "There are older ones: pass this as `after`." },
			WARNINGS),
	},
	{
		OPERATION_MISSION_SHOW, "mission.show", GROUP_MISSIONS, .global = true,
		.tool = "get_mission",
		.tool_help = "A mission's status, answer and usage.",
		.summary = "Show a mission",
		.help = "Its status and the reason for that, the agent's last message, and what it has spent.",
		.arguments = ARGUMENTS(MISSION_WORD),
		.result = FIELDS(MISSION, WARNINGS),
	},
	{
		OPERATION_MISSION_LOGS, "mission.logs", GROUP_MISSIONS, .global = true,
		.tool = "get_mission_events",
		.tool_help = "A page of what a mission's agent said and did.",
		.summary = "Show a mission's events",
		.help = "What the agent said and did, in one form for all agents. With --json, each page is one object.",
		.arguments = ARGUMENTS(
			MISSION_WORD,
			{ "cursor", VALUE_INTEGER, .flag = "cursor", .placeholder = "N", .help = "Go on from an earlier answer's cursor." },
			{ "last_n", VALUE_INTEGER, .flag = "last", .letter = 'n', .placeholder = "N", .positive = true,
			  .excludes = "cursor", .help = "Begin with the last so many." },
			{ "follow", VALUE_BOOLEAN, .flag = "follow", .letter = 'f', .not_in_tool = true,
			  .help = "Go on until the mission ends. For the command line alone." },
			{ "wait_ms", VALUE_DURATION, .flag = "wait", .placeholder = "TIME",
			  .help = "If there is no event yet, wait so long for one." },
			{ "for_stream", VALUE_BOOLEAN, .form = FORM_IMPLIED,
			  .help = "Give each event's cursor, and wait even if the mission has ended." }),
		.result = FIELDS(
			OBJECTS("events", event_fields, "Oldest first."),
			{ "start", VALUE_INTEGER, .optional = true, .help = "With for_stream: the cursor before the first event." },
			{ "cursors", VALUE_INTEGER, .list = true, .optional = true, .help = "And the one after each." },
			{ "cursor", VALUE_INTEGER, .help = "For the next page." },
			{ "more", VALUE_BOOLEAN, .help = "That has events already." },
			{ "status", VALUE_STRING, .help = "The mission's." },
			WARNINGS),
	},
	{
		OPERATION_MISSION_WAIT, "mission.wait", GROUP_MISSIONS, .global = true,
		.tool = "wait_for_mission",
		.tool_help = "Wait until a mission is neither pending nor active. If it still is, call again.",
		.summary = "Wait for a mission to end, or to need you",
		.help = "Exits with 0 if it completed, 4 if it needs you, 1 if it failed or was interrupted, and 124 if the "
			"wait timed out.",
		.arguments = ARGUMENTS(
			MISSION_WORD,
			{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME",
			  .help = "Give up after this long; the mission goes on.", .tool_help = "50,000 by default" }),
		.result = FIELDS(MISSION, WARNINGS),
	},
	{
		OPERATION_MISSION_SEND, "mission.send", GROUP_MISSIONS, .mutates = true, .global = true, .key_in_tool = true,
		.tool = "message_mission",
		.tool_help = "Answer a mission, or ask it for more, in the same conversation.",
		.summary = "Send a mission an answer or a follow-up",
		.help = "The agent resumes the same conversation. One that is at work gets the message when its turn ends. "
			"If its work was published, it goes on in a new session on head.",
		.arguments = ARGUMENTS(
			MISSION_WORD,
			{ "text", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "TEXT",
			  .help = "The message; - on the command line for standard input.", .tool_help = "" },
			WAIT,
			BUDGET_ARGUMENTS,
			GRANTED_TERMS),
		.result = FIELDS(MISSION, MUTATED),
	},
	{
		OPERATION_MISSION_CANCEL, "mission.cancel", GROUP_MISSIONS, .mutates = true, .global = true,
		.tool = "cancel_mission",
		.tool_help = "Stop a mission. Its work is kept.",
		.summary = "Stop a mission, and keep its work",
		.help = "The agent gets SIGTERM, and SIGKILL five seconds later. The mission is then interrupted, and can be "
			"resumed. Nothing is published, even if its check has begun. One that needs you is interrupted too; one "
			"that has ended stays as it is.",
		.arguments = ARGUMENTS(MISSION_WORD),
		.result = FIELDS(MISSION, MUTATED),
	},
	{
		OPERATION_MISSION_RESUME, "mission.resume", GROUP_MISSIONS, .mutates = true, .global = true,
		.tool = "resume_mission",
		.tool_help = "Have an interrupted or failed mission go on.",
		.summary = "Have an interrupted or failed mission go on",
		.help = "The agent is asked to finish what it was last asked, in the same conversation and session. A "
			"mission that is underway only gets the new limits; a timeout holds from its next turn.",
		.arguments = ARGUMENTS(
			MISSION_WORD,
			{ "new_conversation", VALUE_BOOLEAN, .flag = "new-conversation",
			  .help = "For a conversation that the agent has lost or cannot go on with. Files stay." },
			WAIT,
			TIME_ARGUMENTS,
			BUDGET_ARGUMENTS),
		.result = FIELDS(MISSION, MUTATED),
	},
	{
		OPERATION_MISSION_RM, "mission.rm", GROUP_MISSIONS, .mutates = true, .global = true, .destructive = true,
		.summary = "Delete a mission's record and directory",
		.help = "Its events and its agent's home go at once. It must have ended, and its session be published or "
			"discarded. What it spent still counts for its project.",
		.arguments = ARGUMENTS(MISSION_WORD),
		.result = FIELDS({ "id", VALUE_STRING, .help = "Its id." }, MUTATED),
	},
	END,
};
