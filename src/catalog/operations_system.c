/* The store and the supervisor as a whole. */
#include "src/catalog/declare.h"

/* clang-format off */

static const Field finding_fields[] = {
	{ "sandbox_id", VALUE_STRING, .optional = true, .help = "The sandbox that it belongs to." },
	{ "checkout", VALUE_STRING, .optional = true, .help = "That sandbox's project." },
	{ "path", VALUE_STRING, .help = "Where it is, or was." },
	{ "message", VALUE_STRING, .help = "What it is, and what is affected." },
	{ "hint", VALUE_STRING, .optional = true, .help = "The cure." },
	{ "bytes", VALUE_INTEGER, .optional = true, .help = "Its size on the disk." },
	END,
};

const Operation system_operations[] = {
	{
		OPERATION_GC, "gc", GROUP_MANAGEMENT, .mutates = true,
		.summary = "Delete closed sessions and unused layers",
		.help = "Frees disk space at once. Closed sessions cannot be restored afterwards; open ones are not touched.",
		.arguments = ARGUMENTS(
			{ "older_than_ms", VALUE_DURATION, .flag = "older-than", .placeholder = "TIME",
			  .help = "Spare the sessions that were closed less than this long ago." }),
		.result = FIELDS(
			{ "sessions", VALUE_STRING, .list = true, .help = "The closed sessions that were deleted." },
			{ "layers", VALUE_INTEGER, .help = "How many layers were deleted." },
			MUTATED),
	},
	{
		OPERATION_SANDBOX_LS, "sandbox.ls", GROUP_MANAGEMENT, .global = true,
		.tool = "list_sandboxes",
		.tool_help = "List sandboxes. Each is one project as ephrun holds it.",
		.summary = "List sandboxes",
		.help = "A sandbox is one project as ephrun holds it. A checkout gets one on first use.",
		.result = FIELDS(
			OBJECTS("sandboxes", FIELDS(
				{ "id", VALUE_STRING, .help = "For --sandbox." },
				{ "checkout", VALUE_STRING, .optional = true, .help = "The project's directory, if it has one." },
				{ "name", VALUE_STRING, .optional = true, .help = "Of one with no checkout, if it was given one." },
				{ "tenant", VALUE_STRING, .help = "Whose it is." },
				{ "created_ms", VALUE_INTEGER, .help = "In milliseconds since 1970." },
				{ "revision", VALUE_INTEGER, .help = "Head." },
				{ "layers", VALUE_INTEGER, .help = "How many layers head is made of." },
				{ "sessions", VALUE_INTEGER, .help = "How many sessions are open." }), "Oldest first."),
			WARNINGS),
	},
	{
		OPERATION_SANDBOX_RM, "sandbox.rm", GROUP_MANAGEMENT, .mutates = true, .global = true, .destructive = true,
		.tool = "destroy_sandbox",
		.tool_help = "Delete a sandbox for good, but not its checkout. Refused while it has open sessions or unapplied work.",
		.summary = "Delete a sandbox",
		.help = "Deletes its layers, history and closed sessions for good. The checkout is not touched. It is refused "
			"while the sandbox has open sessions, or published work that is not yet applied.",
		.arguments = ARGUMENTS(
			{ "id", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "ID", .help = "The sandbox.",
			  .tool_name = "sandbox_id" },
			{ "force", VALUE_BOOLEAN, .flag = "force", .letter = 'f', .help = "Delete that work too." }),
		.result = FIELDS({ "id", VALUE_STRING, .help = "The sandbox that was deleted." }, MUTATED),
	},
	{
		OPERATION_DOCTOR, "doctor", GROUP_OBSERVABILITY, .global = true,
		.summary = "Check that this machine can run sessions, or verify the store",
		.help = "Tries each kernel feature for real, and gives the cure for each that fails.",
		.arguments = ARGUMENTS(
			{ "store", VALUE_BOOLEAN, .flag = "store",
			  .help = "Verify the store instead, and clear its debris. Sessions may go on meanwhile." }),
		.result = FIELDS(
			{ "ok", VALUE_BOOLEAN, .help = "Every required check passed; with store, nothing is damaged." },
			{ "supervisor", VALUE_OBJECT, .help = "The one that answered.", .fields = FIELDS(
				{ "pid", VALUE_INTEGER, .help = "Its process id." },
				{ "version", VALUE_STRING, .help = "Its release." },
				{ "socket", VALUE_STRING, .help = "Where clients connect." },
				{ "state_directory", VALUE_STRING, .help = "Where the store is." }) },
			OBJECTS("checks", FIELDS(
				{ "name", VALUE_STRING, .help = "What was tried." },
				{ "ok", VALUE_BOOLEAN, .help = "It works." },
				{ "required", VALUE_BOOLEAN, .help = "No session starts without it." },
				{ "detail", VALUE_STRING, .help = "What was seen." },
				{ "hint", VALUE_STRING, .help = "The cure." }), "In the order tried."),
			{ "store", VALUE_OBJECT, .optional = true, .help = "With store.", .fields = FIELDS(
				{ "format", VALUE_INTEGER, .help = "The version of its format." },
				{ "sandboxes", VALUE_INTEGER, .help = "How many were verified." },
				OBJECTS("damage", finding_fields, "What is missing, or not as recorded."),
				OBJECTS("kept", finding_fields, "What has no record, and may be someone's work."),
				OBJECTS("cleared", finding_fields, "Debris that is now gone."),
				{ "cleared_bytes", VALUE_INTEGER, .help = "The size of that." }) },
			WARNINGS),
	},
	{
		OPERATION_SHUTDOWN, "shutdown", GROUP_MANAGEMENT, .mutates = true, .global = true,
		.summary = "Stop the supervisor and every session's processes",
		.help = "Sessions keep their files, and start again on their next use. The HTTP server stays off until "
			"'ephrun serve'.",
		.arguments = ARGUMENTS(
			{ "hand_over", VALUE_BOOLEAN, .flag = "hand-over",
			  .help = "Stop no session, and start the supervisor that is installed now, as after an upgrade." }),
		.result = FIELDS(
			{ "stopped", VALUE_INTEGER, .help = "How many sessions had processes." },
			{ "handed_over", VALUE_BOOLEAN, .optional = true, .help = "The sessions go on." },
			MUTATED),
	},
	END,
};
