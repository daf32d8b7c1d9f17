/* Sessions and commands, as programs drive them. */
#include "src/base/clock.h"
#include "src/catalog/declare.h"

/* clang-format off */

#define COMMAND_ID { "command_session_id", VALUE_STRING, .required = true, .help = "From exec_command.", .tool_help = "" }
#define YIELD_TIME(text) { "yield_time_ms", VALUE_DURATION, .maximum = EXEC_YIELD_MAX_MS, .help = (text) }
#define OUTPUT_LIMIT \
	{ "max_output_bytes", VALUE_INTEGER, .maximum = EXEC_OUTPUT_MAX, .help = "Default 16000, at most 100000.", \
	  .tool_help = "Default 16000." }

#define TRANSCRIPT_FIELDS \
	{ "status", VALUE_STRING, .help = "running, ok, error or timed_out." }, \
	{ "exit_code", VALUE_INTEGER, .optional = true, .help = "Its own, 128 + the signal, or 124 if it timed out." }, \
	{ "timed_out", VALUE_BOOLEAN, .optional = true, .help = "It ran out of time." }, \
	LIMITS_HIT, \
	{ "output", VALUE_STRING, .optional = true, .help = "Both streams, in order. A cut is stated where it was made." }, \
	{ "command_session_id", VALUE_STRING, .optional = true, .help = "While it runs, or has more to read." }, \
	{ "workspace_session_id", VALUE_STRING, .optional = true, .help = "Its session, while that is open." }, \
	{ "end_offset", VALUE_INTEGER, .optional = true, .help = "With output: the line at which to go on reading." }, \
	{ "total_lines", VALUE_INTEGER, .optional = true, .help = "With output: how many lines it has written." }, \
	OVERLAPS, \
	{ "note", VALUE_STRING, .optional = true, .help = "What happened, and what to do next." }, \
	{ "published", VALUE_OBJECT, .optional = true, .help = "What a one-off published, as publish gives it." }, \
	{ "blocked", VALUE_OBJECT, .list = true, .optional = true, .help = "What the network refused, as wait gives it." }, \
	FAILURE("publish_error", "Why a one-off could not publish; its session is kept.")

#define LIFETIME(...) { "lifetime_ms", VALUE_DURATION, .positive = true, .maximum = 3650 * DAY_MS, .not_in_tool = true, __VA_ARGS__ }
#define STOPS { "stops_ms", VALUE_INTEGER, .optional = true, .help = "When its time ends, in milliseconds since 1970." }

const Operation exec_operations[] = {
	{
		OPERATION_SESSION_CREATE, "session.create", GROUP_RUNTIME, .mutates = true, .no_command = true,
		.tool = "create_workspace_session",
		.tool_help = "Open a private copy of the project. Its changes stay there until published.",
		.summary = "Make a session",
		.help = "The session starts from head, and stays until it is published or discarded.",
		.arguments = ARGUMENTS(
			{ "network_profile", VALUE_STRING, .choices = CHOICES("shared", "isolated"),
			  .help = "shared: the most that the server allows." },
			{ "name", VALUE_NAME, .help = "Its id; made up unless given." },
			LIFETIME(.help = "Stop it after this long, and then close it, unless session.renew gives it more."),
			{ "labels", VALUE_OBJECT, .not_in_tool = true, .help = "Up to 16 KiB of JSON, which session.list gives back." },
			{ "home_user", VALUE_BOOLEAN, .not_in_tool = true, .help = "Put the project at /home/user." },
			OWN_BRANCH_ARGUMENTS,
			{ "no_own_branch", VALUE_BOOLEAN, .form = FORM_IMPLIED, .excludes = "from",
			  .help = "Leave git as it is in the checkout; else own_branch is the default." },
			GRANTED_TERMS),
		.result = FIELDS(
			{ "workspace_session_id", VALUE_STRING, .help = "The session's name." },
			{ "network_profile", VALUE_STRING, .help = "As asked for; shared unless given." },
			{ "network", VALUE_STRING, .help = "What the session can reach." },
			{ "workspace_root", VALUE_STRING, .help = "The project's path in the session." },
			MUTATED),
	},
	{
		OPERATION_SESSION_LIST, "session.list", GROUP_RUNTIME, .no_command = true,
		.summary = "List sessions with their labels and lifetimes",
		.help = "Unlike ls, it looks at no file. Sessions whose lifetime is over are closed first.",
		.arguments = ARGUMENTS(
			{ "workspace_session_id", VALUE_NAME, .help = "List only this one, be it open or closed." }),
		.result = FIELDS(
			OBJECTS("sessions", FIELDS(
				{ "name", VALUE_STRING, .help = "The session's name." },
				{ "state", VALUE_STRING, .help = "open, paused, closed, or expired: open, but past its time to live." },
				{ "created_ms", VALUE_INTEGER, .help = "When it was made, in milliseconds since 1970." },
				STOPS,
				{ "closed_as", VALUE_STRING, .optional = true, .help = "published, discarded, finished or expired." },
				{ "network", VALUE_STRING, .help = "What it can reach, in words." },
				{ "labels", VALUE_OBJECT, .optional = true, .help = "As session.create was given them." }),
				"Oldest first."),
			WARNINGS),
	},
	{
		OPERATION_SESSION_RENEW, "session.renew", GROUP_RUNTIME, .mutates = true, .no_command = true,
		.summary = "Give a session a new lifetime, from now",
		.help = "A paused session goes on. No lifetime passes the time to live that the session was made with.",
		.arguments = ARGUMENTS(
			{ "workspace_session_id", VALUE_NAME, .required = true, .help = "The session." },
			LIFETIME(.required = true, .help = "How long; less than a second counts as one.")),
		.result = FIELDS(STOPS, MUTATED),
	},
	{
		OPERATION_SESSION_SUSPEND, "session.suspend", GROUP_RUNTIME, .mutates = true, .no_command = true,
		.summary = "Pause a session, and stop its lifetime",
		.help = "It counts as paused until session.renew, also after a reboot. A time to live that it was made with runs on.",
		.arguments = ARGUMENTS({ "workspace_session_id", VALUE_NAME, .required = true, .help = "The session." }),
		.result = FIELDS(STOPS, MUTATED),
	},
	{
		OPERATION_EXEC, "exec", GROUP_RUNTIME, .mutates = true, .no_command = true,
		.tool = "exec_command",
		.tool_help = "Run a command. If it outlasts yield_time_ms it goes on, and you get a command_session_id. "
			     "Without a session it runs in a one-off that publishes if it exits 0.",
		.summary = "Run a command, and answer with its output or a handle",
		.help = "Without a session, the command runs in a one-off that is published if it exits 0.",
		.arguments = ARGUMENTS(
			{ "cmd", VALUE_STRING, .excludes = "argv", .help = "A bash command line." },
			{ "argv", VALUE_STRING, .list = true, .help = "Instead of cmd: no shell." },
			{ "workspace_session_id", VALUE_NAME, .help = "The session.", .tool_help = "" },
			{ "cwd", VALUE_STRING, .help = "Absolute, or from the project's root." },
			{ "env", VALUE_OBJECT, .help = "Names and string values." },
			{ "tty", VALUE_BOOLEAN, .help = "Give it a terminal." },
			{ "stdin", VALUE_BYTES, .help = "All its input; else stdin stays open." },
			{ "timeout_ms", VALUE_DURATION, .help = "Kill it after this long." },
			YIELD_TIME("Default 10000."),
			{ "wait", VALUE_BOOLEAN, .excludes = "yield_time_ms", .not_in_tool = true, .help = "Answer only once it has ended." },
			{ "split_output", VALUE_BOOLEAN, .excludes = "tty", .not_in_tool = true,
			  .help = "Give stdout and stderr apart, each within max_output_bytes, in place of output." },
			OUTPUT_LIMIT,
			GRANTED_TERMS,
			{ "granted_env", VALUE_STRING, .list = true, .form = FORM_IMPLIED,
			  .help = "NAME=VALUE, or NAME to pass one of the caller's variables in." }),
		.result = FIELDS(
			TRANSCRIPT_FIELDS,
			{ "stdout", VALUE_BYTES, .optional = true, .help = "With split_output: all, or the start and the end." },
			{ "stderr", VALUE_BYTES, .optional = true, .help = "The same." },
			{ "dropped", VALUE_INTEGER, .optional = true, .help = "With split_output: bytes that those two lack." },
			{ "pid", VALUE_INTEGER, .optional = true, .help = "With split_output: of its first process, in the session." },
			MUTATED),
	},
	{
		OPERATION_COMMAND_WRITE, "command.write", GROUP_RUNTIME, .mutates = true, .no_command = true,
		.tool = "write_command_stdin",
		.tool_help = "Send input to a command, wait, and get its new output. Empty stdin only waits.",
		.summary = "Send input to a command",
		.help = "Answers when the command ends or the time is up, with the output since the last such answer.",
		.arguments = ARGUMENTS(
			COMMAND_ID,
			{ "stdin", VALUE_BYTES, .help = "Sent as is. \\u0003 alone interrupts." },
			{ "close_stdin", VALUE_BOOLEAN, .help = "Then send EOF." },
			YIELD_TIME("Default 1000; 10000 with no input."),
			OUTPUT_LIMIT),
		.result = FIELDS(TRANSCRIPT_FIELDS, MUTATED),
	},
	{
		OPERATION_COMMAND_READ, "command.read", GROUP_RUNTIME, .no_command = true,
		.tool = "read_command_lines",
		.tool_help = "Read a command's output by stable line offsets. Go on from end_offset.",
		.summary = "Read lines of a command's output",
		.help = "A line keeps its offset for as long as the command's record is kept.",
		.arguments = ARGUMENTS(
			COMMAND_ID,
			{ "start_offset", VALUE_INTEGER, .help = "First line, from 0." },
			{ "skip_bytes", VALUE_INTEGER, .help = "Of that line, to read on in a long one." },
			{ "limit", VALUE_INTEGER, .maximum = EXEC_LINES_MAX, .help = "Default 200, at most 1000." },
			OUTPUT_LIMIT),
		.result = FIELDS(
			TRANSCRIPT_FIELDS,
			{ "start_offset", VALUE_INTEGER, .help = "The first line of the output." },
			WARNINGS),
	},
	END,
};
