/* A session's commands, as people watch and end them. */
#include "src/catalog/declare.h"

/* clang-format off */

#define COMMAND_WORD(text) \
	{ "command", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "ID|NAME", .help = (text), \
	  .tool_name = "command_session_id", .tool_help = "" }

const Operation commands_operations[] = {
	{
		OPERATION_PS, "ps", GROUP_RUNTIME,
		.tool = "list_commands",
		.tool_help = "List running commands and processes.",
		.summary = "List commands and processes",
		.help = "Lists the commands that run in sessions, and each session's processes.",
		.arguments = ARGUMENTS(
			SESSION_WORD(.help = "Look at this session alone."),
			{ "all", VALUE_BOOLEAN, .flag = "all", .letter = 'a', .help = "Also list commands that have ended.",
			  .tool_help = "Ended ones too" }),
		.result = FIELDS(
			OBJECTS("commands", FIELDS(
				COMMAND_FIELDS,
				{ "pid", VALUE_INTEGER, .optional = true, .help = "Of its first process, while it runs." }),
				"By session, oldest first."),
			OBJECTS("processes", FIELDS(
				{ "session", VALUE_STRING, .help = "The session's name." },
				{ "pid", VALUE_INTEGER, .help = "Within the session." },
				{ "parent", VALUE_INTEGER, .help = "Its parent's pid." },
				{ "command", VALUE_STRING, .optional = true, .help = "The id of the command that started it." },
				{ "state", VALUE_STRING, .help = "The kernel's letter, such as R or S." },
				{ "command_line", VALUE_STRING, .help = "As the process gives it." }), "All but each init."),
			WARNINGS),
	},
	{
		OPERATION_LOGS, "logs", GROUP_RUNTIME,
		.summary = "Print a command's output",
		.help = "Prints the last 8 MiB or so that the command wrote, whether it still runs or not.",
		.arguments = ARGUMENTS(
			COMMAND_WORD("A command's id, or a session's name for its last command."),
			{ "tail", VALUE_INTEGER, .flag = "tail", .letter = 'n', .placeholder = "LINES",
			  .help = "Print the last lines alone." },
			{ "from_byte", VALUE_INTEGER, .form = FORM_IMPLIED, .excludes = "tail",
			  .help = "To follow a command: give `parts` from this byte of both streams on, and no `output`." }),
		.result = FIELDS(
			COMMAND_FIELDS,
			{ "output", VALUE_STRING, .help = "Both streams, in order." },
			{ "dropped", VALUE_INTEGER, .help = "Bytes of earlier output that were not kept; with from_byte, of those from there on." },
			{ "parts", VALUE_OBJECT, .list = true, .optional = true, .fields = FIELDS(
				{ "stderr", VALUE_BOOLEAN, .help = "It is of standard error." },
				{ "base64", VALUE_STRING, .help = "The bytes, 64 KiB at most." }),
			  .help = "With from_byte: the next output. Ask again until there is none." },
			WARNINGS),
	},
	{
		OPERATION_ATTACH, "attach", GROUP_RUNTIME, .streams = true,
		.summary = "Connect to a running command",
		.help = "Shows the command's recent output and what follows, passes it your input and signals, and exits as it "
			"does. On a terminal, Ctrl-] twice leaves it running.",
		.arguments = ARGUMENTS(COMMAND_WORD("A command's id, or a session's name for its last running command."), CAPTURE),
		.result = FIELDS(OUTCOME_FIELDS, WARNINGS),
	},
	{
		OPERATION_WAIT, "wait", GROUP_RUNTIME,
		.summary = "Wait for a command to end",
		.help = "Waits until the command has ended and its session is dealt with, and exits as it did.",
		.arguments = ARGUMENTS(COMMAND_WORD("A command's id, or a session's name for its last command."), CAPTURE),
		.result = FIELDS(OUTCOME_FIELDS, WARNINGS),
	},
	{
		OPERATION_KILL, "kill", GROUP_RUNTIME, .mutates = true, .destructive = true,
		.tool = "kill_command",
		.tool_help = "Signal a command and its children.",
		.summary = "Signal a command, or all of a session's processes",
		.help = "The signal goes to the command and to all that it started. The session's files stay.",
		.arguments = ARGUMENTS(
			COMMAND_WORD("A command's id, or a session's name for all of its processes."),
			{ "signal", VALUE_STRING, .flag = "signal", .letter = 's', .placeholder = "SIGNAL",
			  .help = "A name or a number; TERM unless given.", .tool_help = "Default TERM" }),
		.result = FIELDS(
			{ "session", VALUE_STRING, .help = "The session's name." },
			{ "signal", VALUE_INTEGER, .help = "The signal that was sent." },
			MUTATED),
	},
	END,
};
