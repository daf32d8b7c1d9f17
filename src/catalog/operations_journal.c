/* Events, traces and the health of the supervisor. */
#include "src/base/clock.h"
#include "src/catalog/declare.h"

/* clang-format off */

#define SINCE_1970 "In milliseconds since 1970."
#define STATES "running, succeeded, failed, or interrupted if it ended unanswered."
#define ID_OR_KEY \
	{ "id", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "ID", \
	  .help = "The operation's id, or the idempotency key that it was called with." }

static const Field event_fields[] = {
	{ "id", VALUE_INTEGER, .help = "Counts the sandbox's events, from 1." },
	{ "time_ms", VALUE_INTEGER, .help = SINCE_1970 },
	{ "name", VALUE_STRING, .help = "What happened, such as publish or session.created." },
	{ "session", VALUE_STRING, .optional = true, .help = "The session that it happened to." },
	{ "revision", VALUE_INTEGER, .optional = true, .help = "The revision that it made, or stood on." },
	{ "operation_id", VALUE_STRING, .optional = true, .help = "The call that caused it." },
	{ "code", VALUE_STRING, .optional = true, .help = "Of a failure, such as conflict." },
	{ "detail", VALUE_STRING, .optional = true, .help = "A few words for people." },
	{ "mission_id", VALUE_STRING, .optional = true, .help = "Of a mission's event: the mission." },
	END,
};

static const Field outcome_fields[] = {
	{ "operation_id", VALUE_STRING, .help = "The operation's id." },
	{ "operation", VALUE_STRING, .help = "Its name, such as publish." },
	{ "state", VALUE_STRING, .help = "One of " STATES },
	{ "started_ms", VALUE_INTEGER, .optional = true, .help = SINCE_1970 },
	{ "ended_ms", VALUE_INTEGER, .optional = true, .help = SINCE_1970 },
	{ "result", VALUE_OBJECT, .optional = true, .help = "What it answered, if it succeeded." },
	FAILURE("failure", "Its error, if it failed."),
	{ "abridged", VALUE_BOOLEAN, .optional = true, .help = "Members of `result` or `failure` were not kept." },
	WARNINGS,
	END,
};

const Operation journal_operations[] = {
	{
		OPERATION_EVENTS, "events", GROUP_OBSERVABILITY,
		.tool = "events",
		.tool_help = "The event log, oldest first: sessions, commands, publishes and refusals, syncs, applies. "
			     "Gives the latest, or with `cursor` those that follow.",
		.summary = "Print the event log, or follow it",
		.help = "Gives the latest events, oldest first, or with a cursor those that follow it. The log outlives the "
			"supervisor, and keeps a sandbox's last 100,000 events.",
		.arguments = ARGUMENTS(
			{ "name", VALUE_STRING, .flag = "name", .placeholder = "NAME",
			  .help = "Only events of this name; * stands for any text, as in session.*." },
			{ "session", VALUE_NAME, .flag = "session", .letter = 's', .placeholder = "NAME",
			  .tool_name = "workspace_session_id", .help = "Only this session's events." },
			{ "since_ms", VALUE_INTEGER, .flag = "since-ms", .placeholder = "MS",
			  .help = "Only events from this time on, in milliseconds since 1970." },
			{ "last_n", VALUE_INTEGER, .flag = "last", .letter = 'n', .placeholder = "COUNT", .maximum = 1000,
			  .help = "How many to give; 50 unless given, and 1000 at most." },
			{ "cursor", VALUE_STRING, .flag = "cursor", .placeholder = "CURSOR",
			  .help = "Go on after the answer that gave this cursor; \"0\" is the start of the log." },
			{ "wait_ms", VALUE_DURATION, .flag = "wait", .placeholder = "TIME", .maximum = DAY_MS,
			  .help = "If there is no such event yet, wait so long for one." },
			{ "follow", VALUE_BOOLEAN, .flag = "follow", .letter = 'f', .not_in_tool = true, .excludes = "wait_ms",
			  .help = "Go on printing events as they come; with --json, one answer a line. For the command line." }),
		.result = FIELDS(
			OBJECTS("events", event_fields, "Oldest first."),
			{ "cursor", VALUE_STRING, .help = "Pass it to get what follows." },
			{ "more", VALUE_BOOLEAN, .help = "More events follow the cursor already." },
			{ "earlier", VALUE_BOOLEAN, .help = "No cursor was given, and earlier events were left out." },
			{ "dropped", VALUE_INTEGER, .help = "How many events after the given cursor the log no longer has." },
			WARNINGS),
	},
	{
		OPERATION_TRACE, "trace", GROUP_OBSERVABILITY,
		.tool = "trace",
		.tool_help = "Where one operation's time went, as a waterfall of spans.",
		.summary = "Show where an operation's time went",
		.help = "Draws the phases of one mutation as a waterfall. The supervisor remembers those of the last 1,000, "
			"until it exits.",
		.arguments = ARGUMENTS(
			{ "trace_id", VALUE_STRING, .form = FORM_WORD, .placeholder = "ID",
			  .help = "An operation_id or an idempotency key; \"last\", the sandbox's latest mutation, unless given." }),
		.result = FIELDS(
			{ "trace_id", VALUE_STRING, .optional = true, .help = "The operation's id. Missing if there has been none." },
			{ "operation", VALUE_STRING, .optional = true, .help = "Its name." },
			{ "state", VALUE_STRING, .optional = true, .help = "One of " STATES },
			{ "started_ms", VALUE_INTEGER, .optional = true, .help = SINCE_1970 },
			{ "duration_us", VALUE_INTEGER, .optional = true, .help = "In microseconds, to its last span's end." },
			OBJECTS("spans", FIELDS(
				{ "name", VALUE_STRING, .help = "The phase." },
				{ "depth", VALUE_INTEGER, .help = "How many spans it lies within." },
				{ "start_us", VALUE_INTEGER, .help = "Microseconds after the call arrived." },
				{ "duration_us", VALUE_INTEGER, .help = "In microseconds." },
				{ "open", VALUE_BOOLEAN, .optional = true, .help = "It has not ended." }), "In the order of their starts."),
			OMITTED("spans"),
			WARNINGS),
	},
	{
		OPERATION_OPERATION_SHOW, "operation.show", GROUP_OBSERVABILITY,
		.summary = "Tell what became of an operation",
		.help = "The supervisor remembers the last 1,000 mutations until it exits. One with an idempotency key is known "
			"for a week, and a publish for as long as the history has it.",
		.arguments = ARGUMENTS(ID_OR_KEY),
		.result = outcome_fields,
	},
	{
		OPERATION_OPERATION_WAIT, "operation.wait", GROUP_OBSERVABILITY,
		.summary = "Wait for an operation to end",
		.help = "As 'operation show', once the operation has ended. Exits 1 unless it has succeeded.",
		.arguments = ARGUMENTS(
			ID_OR_KEY,
			{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME", .maximum = DAY_MS,
			  .help = "Answer after this long, even if it is still running." }),
		.result = outcome_fields,
	},
	{
		OPERATION_HEALTH, "health", GROUP_OBSERVABILITY, .global = true,
		.tool = "health",
		.tool_help = "Whether ephrun is serving and can write, its free disk, and sessions that lost their processes.",
		.summary = "Check quickly that the supervisor can work",
		.help = "Cheap enough to poll, unlike 'doctor', which tries out the machine. Exits 1 unless all is well.",
		.result = FIELDS(
			{ "ok", VALUE_BOOLEAN, .help = "There are no `problems`." },
			{ "serving", VALUE_BOOLEAN, .help = "It is not shutting down." },
			{ "writable", VALUE_BOOLEAN, .help = "A file could be written in the state directory." },
			{ "free_bytes", VALUE_INTEGER, .help = "On the state directory's file system." },
			{ "problems", VALUE_STRING, .list = true, .help = "What keeps it from working." },
			OBJECTS("lost_sessions", FIELDS(
				{ "sandbox_id", VALUE_STRING, .help = "Its sandbox." },
				{ "name", VALUE_STRING, .help = "The session's name." }),
				"Those whose init died. Their files are kept, and the next command starts a new one."),
			OMITTED("lost sessions"),
			WARNINGS),
	},
	{
		OPERATION_DAEMON, "daemon", GROUP_OBSERVABILITY, .global = true,
		.tool = "daemon",
		.tool_help = "The supervisor's own figures: uptime, memory, CPU, threads, connections and requests.",
		.summary = "Print the supervisor's own figures",
		.help = "All counts are since the supervisor started.",
		.result = FIELDS(
			{ "pid", VALUE_INTEGER, .help = "Its process id." },
			{ "version", VALUE_STRING, .help = "Of ephrun." },
			{ "uptime_ms", VALUE_INTEGER, .help = "How long it has run." },
			{ "memory_bytes", VALUE_INTEGER, .help = "Resident now." },
			{ "peak_memory_bytes", VALUE_INTEGER, .help = "Resident at most." },
			{ "cpu_ms", VALUE_INTEGER, .help = "CPU time so far, without that of sessions." },
			{ "threads", VALUE_INTEGER, .help = "How many it has now." },
			{ "descriptors", VALUE_INTEGER, .help = "How many it has open." },
			{ "connections", VALUE_INTEGER, .help = "Clients now, with this one." },
			{ "jobs_running", VALUE_INTEGER, .help = "Pieces of work that have a thread." },
			{ "jobs_queued", VALUE_INTEGER, .help = "Those that wait for one." },
			{ "requests_waiting", VALUE_INTEGER, .help = "Calls that wait, with no thread, and can be cancelled." },
			{ "requests", VALUE_INTEGER, .help = "Calls answered." },
			{ "failures", VALUE_INTEGER, .help = "Those that failed, other than by being cancelled." },
			OBJECTS("operations", FIELDS(
				{ "name", VALUE_STRING, .help = "The operation." },
				{ "requests", VALUE_INTEGER, .help = "Calls answered." },
				{ "failures", VALUE_INTEGER, .help = "Those that failed." }), "Each that has been called."),
			WARNINGS),
	},
	END,
};
