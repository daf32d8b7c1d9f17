/* Projects: the lasting record that missions work toward, and the grant that they run under. */
#include "src/catalog/declare.h"

/* clang-format off */

#define PROJECT { "project", VALUE_OBJECT, .fields = project_fields, .help = "The project." }
#define GRANT { "grant", VALUE_OBJECT, .fields = grant_fields, .help = "What its missions may do." }
#define USAGE { "usage", VALUE_OBJECT, .fields = spend_fields, .help = "What they have spent." }
#define DECISION { "decision", VALUE_OBJECT, .fields = decision_fields, .help = "The decision." }
#define SLUG { "slug", VALUE_STRING, .help = "The project's name." }
#define NEXT_AFTER { "next_after", VALUE_STRING, .optional = true, .help = "There are more: pass this as `after`." }
#define AFTER(what) \
	{ "after", VALUE_STRING, .flag = "after", .placeholder = what, .help = "Go on from an earlier answer's next_after." }
#define KEY_WORD(text) { "task_key", VALUE_STRING, .form = FORM_WORD, .placeholder = "KEY", .help = (text) }
#define OBJECTIVE \
	{ "objective", VALUE_STRING, .flag = "objective", .placeholder = "TEXT", \
	  .help = "What the project is for. Each mission is told." }
#define NEXT_ACTION \
	{ "next_action", VALUE_STRING, .flag = "next", .placeholder = "TEXT", .help = "What should happen next." }
#define GRANT_ARGUMENTS \
	{ "merge_authority", VALUE_STRING, .flag = "merge-authority", .choices = CHOICES("review-first", "full"), \
	  .help = "review-first, as at first, leaves each mission's session for review; full publishes it through the check." }, \
	BUDGET_ARGUMENTS, \
	{ "parallel_missions", VALUE_INTEGER, .flag = "parallel", .placeholder = "N", \
	  .help = "The most missions that are active at once; 0 for no limit." }, \
	{ "repositories", VALUE_STRING, .list = true, .flag = "repository", .placeholder = "HOST/OWNER/NAME", \
	  .help = "Where missions may fetch, push branches and open pull requests. These replace the former ones.", \
	  .tool_help = "HOST/OWNER/NAME, among this server's own; replaces the list" }, \
	GRANTED_TERMS
#define TRACK_FIELDS \
	OBJECTS("tasks", task_fields, "In the order in which they were planned."), \
	{ "receipts", VALUE_OBJECT, .list = true, .optional = true, .fields = receipt_fields, \
	  .help = "With a key: that track's, newest first." }, \
	{ "satisfied", VALUE_BOOLEAN, .help = "All that were asked about are, and there is at least one." }, \
	{ "verifying", VALUE_BOOLEAN, .help = "The command of one of them runs, or is about to." }, \
	NEXT_AFTER

static const Field grant_fields[] = {
	{ "merge_authority", VALUE_STRING, .help = "review-first or full." },
	{ "budget_tokens", VALUE_INTEGER, .help = "In and out together; 0 for no limit." },
	{ "budget_usd_millis", VALUE_INTEGER, .help = "In thousandths of a US dollar; 0 for no limit." },
	{ "parallel_missions", VALUE_INTEGER, .help = "0 for no limit." },
	{ "repositories", VALUE_STRING, .list = true, .help = "As HOST/OWNER/NAME." },
	END,
};

static const Field count_fields[] = {
	{ "tasks", VALUE_INTEGER, .help = "Its tracks." },
	{ "satisfied", VALUE_INTEGER, .help = "Those that are satisfied." },
	{ "ready", VALUE_INTEGER, .help = "Those that nothing blocks and no mission has attempted." },
	{ "awaiting_review", VALUE_INTEGER, .help = "Those whose work waits in a session." },
	{ "pending", VALUE_INTEGER, .help = "Its missions that are pending." },
	{ "active", VALUE_INTEGER, .help = "Those that are active." },
	{ "needs_you", VALUE_INTEGER, .help = "Those that need you." },
	{ "open_decisions", VALUE_INTEGER, .help = "Its decisions that have no answer." },
	END,
};

const Field project_fields[] = {
	SLUG,
	{ "route", VALUE_STRING, .help = "The address of its control conversation." },
	{ "objective", VALUE_STRING, .help = "What it is for." },
	{ "mode", VALUE_STRING, .help = "active, blocked or paused." },
	{ "blocker", VALUE_STRING, .optional = true, .help = "What is in the way." },
	{ "next_action", VALUE_STRING, .optional = true, .help = "What should happen next." },
	{ "sandbox_id", VALUE_STRING, .help = "Where its missions run." },
	{ "checkout", VALUE_STRING, .help = "That sandbox's checkout." },
	{ "created_ms", VALUE_INTEGER, .help = "When it was made, in milliseconds since 1970." },
	{ "updated_ms", VALUE_INTEGER, .help = "When its status or grant was last set." },
	GRANT,
	USAGE,
	{ "counts", VALUE_OBJECT, .fields = count_fields, .help = "How far it has got." },
	END,
};

static const Field receipt_fields[] = {
	{ "revision", VALUE_INTEGER, .help = "The revision of head that the command ran on." },
	{ "command", VALUE_STRING, .optional = true, .help = "In `receipts`: the command." },
	{ "passed", VALUE_BOOLEAN, .help = "It exited with 0, in time." },
	{ "exit_code", VALUE_INTEGER, .help = "Its own, 128 + the signal, or 124 if it timed out." },
	{ "timed_out", VALUE_BOOLEAN, .help = "It ran out of time." },
	{ "time_ms", VALUE_INTEGER, .help = "When it ended." },
	{ "duration_ms", VALUE_INTEGER, .help = "How long it took." },
	{ "void", VALUE_BOOLEAN, .help = "The track's command has been changed since." },
	{ "output", VALUE_STRING, .optional = true, .help = "In `receipts`: the end of its output." },
	END,
};

static const Field task_fields[] = {
	{ "task_key", VALUE_STRING, .help = "The track's key." },
	{ "title", VALUE_STRING, .help = "Its title." },
	{ "state", VALUE_STRING, .help = "blocked, ready, attempted, awaiting_review or satisfied." },
	{ "acceptance_command", VALUE_STRING, .optional = true, .help = "What has to pass. A list has a long one's start." },
	{ "depends_on", VALUE_STRING, .list = true, .help = "The tracks that must be satisfied first." },
	{ "prompt", VALUE_STRING, .optional = true, .help = "With a key: what its missions are told of it." },
	{ "acceptance_criteria", VALUE_STRING, .list = true, .optional = true, .help = "With a key: the same." },
	{ "attempts", VALUE_INTEGER, .help = "How many missions it has." },
	{ "mission_id", VALUE_STRING, .optional = true, .help = "The last of them; or the one that awaits review." },
	{ "mission_status", VALUE_STRING, .optional = true, .help = "That one's status." },
	{ "verifying", VALUE_BOOLEAN, .help = "Its command runs, or is about to." },
	{ "problem", VALUE_STRING, .optional = true, .help = "Why the command could not be run, the last time." },
	{ "receipt", VALUE_OBJECT, .optional = true, .fields = receipt_fields, .help = "The last, unless that is void." },
	END,
};

static const Field decision_fields[] = {
	{ "id", VALUE_STRING, .help = "Its id within the project." },
	{ "at", VALUE_STRING, .help = "When it was recorded, in UTC. This names it too." },
	{ "status", VALUE_STRING, .help = "open or answered." },
	{ "question", VALUE_STRING, .help = "What is to be decided." },
	{ "rationale", VALUE_STRING, .optional = true, .help = "Why, and the choices." },
	{ "kind", VALUE_STRING, .optional = true, .help = "A word of your own." },
	{ "answer", VALUE_STRING, .optional = true, .help = "What was decided." },
	{ "answered_ms", VALUE_INTEGER, .optional = true, .help = "When, in milliseconds since 1970." },
	END,
};

static const Argument task_members[] = {
	{ "task_key", VALUE_STRING, .required = true, .help = "Its name in the project, such as login-form" },
	{ "title", VALUE_STRING, .help = "The key by default" },
	{ "acceptance_command", VALUE_STRING, .help = "A command line that passes once the task is done. Nothing else satisfies it" },
	{ "depends_on", VALUE_STRING, .list = true, .help = "Keys of tasks that must be satisfied first" },
	{ "prompt", VALUE_STRING, .help = "Told to each mission on the task" },
	{ "acceptance_criteria", VALUE_STRING, .list = true, .help = "Told likewise; never run" },
	END,
};

const Operation project_operations[] = {
	{
		OPERATION_PROJECT_CREATE, "project.create", GROUP_MISSIONS, .mutates = true, .key_in_tool = true,
		.tool = "create_project",
		.tool_help = "Make a project, in this sandbox.",
		.summary = "Make a project",
		.help = "A project is the lasting record that missions work toward. It belongs to the sandbox of the current "
			"directory.",
		.arguments = ARGUMENTS(
			{ "slug", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "SLUG",
			  .help = "Its name: letters, digits, '.', '_' and '-'." },
			OBJECTIVE,
			NEXT_ACTION,
			GRANT_ARGUMENTS),
		.result = FIELDS(PROJECT, MUTATED),
	},
	{
		OPERATION_PROJECT_LS, "project.ls", GROUP_MISSIONS, .global = true,
		.tool = "list_projects",
		.tool_help = "List projects, and how far each has got.",
		.summary = "List projects",
		.help = "Those of all sandboxes, by slug.",
		.arguments = ARGUMENTS(AFTER("SLUG")),
		.result = FIELDS(OBJECTS("projects", project_fields, "With the start of long texts."), NEXT_AFTER, WARNINGS),
	},
	{
		OPERATION_PROJECT_SHOW, "project.show", GROUP_MISSIONS, .global = true,
		.tool = "get_project",
		.tool_help = "A project's status, grant, decisions and tasks.",
		.summary = "Show a project",
		.help = "Its status, its grant and what was spent, its decisions and its tracks.",
		.arguments = ARGUMENTS(SLUG_WORD),
		.result = FIELDS(
			PROJECT,
			{ "controller", VALUE_OBJECT, .optional = true, .fields = controller_fields,
			  .help = "If it has one; with the start of long texts." },
			OBJECTS("decisions", decision_fields, "The open ones and then the answered, each newest first."),
			OBJECTS("tasks", task_fields, "Its tracks."),
			{ "hint", VALUE_STRING, .optional = true, .help = "Where to find what did not fit." },
			WARNINGS),
	},
	{
		OPERATION_PROJECT_STATUS, "project.status", GROUP_MISSIONS, .mutates = true, .global = true,
		.tool = "update_project_status",
		.tool_help = "Set a project's mode, blocker, next action or objective. A paused one starts nothing.",
		.summary = "Set a project's mode, blocker or next action",
		.help = "What is left out stays, and an empty text clears. A paused project starts no mission and no further "
			"turn of one; turns that have begun go on. blocked only tells.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			{ "mode", VALUE_STRING, .form = FORM_WORD, .placeholder = "MODE",
			  .choices = CHOICES("active", "blocked", "paused"), .help = "active also clears the blocker." },
			{ "blocker", VALUE_STRING, .flag = "blocker", .placeholder = "TEXT", .help = "What is in the way." },
			NEXT_ACTION,
			OBJECTIVE,
			GRANTED_TERMS),
		.result = FIELDS(PROJECT, MUTATED),
	},
	{
		OPERATION_PROJECT_GRANT_SHOW, "project.show_grant", GROUP_MISSIONS, .global = true, .no_command = true,
		.tool = "get_project_grant",
		.tool_help = "What a project's missions may do, and what they have spent.",
		.summary = "Show a project's grant",
		.help = "As project.grant answers, without being a change.",
		.arguments = ARGUMENTS(SLUG_WORD),
		.result = FIELDS(SLUG, GRANT, USAGE, WARNINGS),
	},
	{
		OPERATION_PROJECT_GRANT, "project.grant", GROUP_MISSIONS, .mutates = true, .global = true, .destructive = true,
		.tool = "set_project_grant",
		.tool_help = "Change a project's grant, if the user asks for that. What is left out stays. It holds at once.",
		.summary = "Show or change what a project's missions may do",
		.help = "What is left out stays. A change holds at once, also for missions that are active: those past a lower "
			"--parallel are stopped, and are pending again.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			GRANT_ARGUMENTS,
			{ "no_repositories", VALUE_BOOLEAN, .flag = "no-repositories", .excludes = "repositories",
			  .not_in_tool = true, .help = "Take all repositories away." }),
		.result = FIELDS(SLUG, GRANT, USAGE, MUTATED),
	},
	{
		OPERATION_PROJECT_PLAN, "project.plan", GROUP_MISSIONS, .mutates = true, .global = true, .destructive = true,
		.tool = "plan_project_tasks",
		.tool_help = "Add, change or remove a project's tasks, all or none. What is left out of a task stays. A changed "
			     "command voids its receipts.",
		.summary = "Add, change or remove a project's tracks",
		.help = "What is left out of a track stays. A changed command voids its receipts. The flags for network, limits, "
			"mounts and images go with --accept, and are for the session in which that runs; it never has secrets, "
			"repositories or the ssh agent.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			{ "task_key", VALUE_STRING, .form = FORM_WORD, .placeholder = "KEY", .not_in_tool = true,
			  .excludes = "tasks", .help = "The track to add or change." },
			{ "title", VALUE_STRING, .flag = "title", .placeholder = "TEXT", .needs = "task_key", .not_in_tool = true,
			  .help = "Its title; the key by default." },
			{ "acceptance_command", VALUE_STRING, .flag = "accept", .placeholder = "CMD", .needs = "task_key",
			  .not_in_tool = true, .help = "A command line that passes once it is done. Nothing else satisfies it." },
			{ "depends_on", VALUE_STRING, .list = true, .flag = "depends-on", .placeholder = "KEY", .needs = "task_key",
			  .not_in_tool = true,
			  .help = "A track that must be satisfied first. These replace the former ones; '' leaves none." },
			{ "prompt", VALUE_STRING, .flag = "prompt", .placeholder = "TEXT", .needs = "task_key", .not_in_tool = true,
			  .help = "What each mission on it is told." },
			{ "tasks", VALUE_OBJECT, .list = true, .members = task_members,
			  .help = "Any number of tracks, in place of one key.", .tool_help = "" },
			{ "remove", VALUE_STRING, .list = true, .flag = "remove", .placeholder = "KEY",
			  .help = "Delete this track and its receipts.", .tool_help = "Keys of tasks to delete" },
			TERMS_ARGUMENTS,
			GRANTED_TERMS,
			{ "directory", VALUE_STRING, .form = FORM_IMPLIED, .help = "Where relative paths in the terms start." }),
		.result = FIELDS(TRACK_FIELDS, MUTATED),
	},
	{
		OPERATION_PROJECT_TASKS, "project.tasks", GROUP_MISSIONS, .global = true,
		.tool = "get_project_tasks",
		.tool_help = "A project's tasks and their states. A task_key is the track of start_mission.",
		.summary = "List a project's tracks, or show one with its receipts",
		.help = "A track's state follows from its receipts, its dependencies and its missions.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			KEY_WORD("Only this one, in full and with its receipts."),
			AFTER("KEY"),
			{ "wait_ms", VALUE_DURATION, .flag = "wait", .placeholder = "TIME",
			  .help = "While one is being verified, wait up to so long." }),
		.result = FIELDS(TRACK_FIELDS, WARNINGS),
	},
	{
		OPERATION_PROJECT_VERIFY, "project.verify", GROUP_MISSIONS, .mutates = true, .global = true,
		.tool = "verify_project_task",
		.tool_help = "Run a task's acceptance command on head, as happens by itself after its mission's publish. If the "
			     "answer is still `verifying`, go on with get_project_tasks and wait_ms.",
		.summary = "Run acceptance commands on head",
		.help = "Each runs in a fresh session and leaves a receipt. Exits with 0 if the tracks are then satisfied, 1 if "
			"not, and 124 if the wait timed out.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			KEY_WORD("Only this one; all by default."),
			{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME",
			  .help = "Give up waiting after this long; the commands go on.", .tool_help = "How long to wait; 50,000 by default" }),
		.result = FIELDS(TRACK_FIELDS, MUTATED),
	},
	{
		OPERATION_PROJECT_DECIDE, "project.decide", GROUP_MISSIONS, .mutates = true, .global = true, .key_in_tool = true,
		.tool = "record_project_decision",
		.tool_help = "Record a question for the user, or with answer, a decision that is made. Missions are told of both.",
		.summary = "Record a decision, open or made",
		.help = "It is open until it has an answer. Each mission is told the project's decisions.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			{ "question", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "QUESTION",
			  .help = "What is to be decided." },
			{ "rationale", VALUE_STRING, .flag = "rationale", .placeholder = "TEXT", .help = "Why, and the choices." },
			{ "kind", VALUE_STRING, .flag = "kind", .placeholder = "WORD", .help = "A word of your own, such as scope." },
			{ "answer", VALUE_STRING, .flag = "answer", .placeholder = "TEXT", .help = "What was decided, if it is already." },
			GRANTED_TERMS),
		.result = FIELDS(DECISION, MUTATED),
	},
	{
		OPERATION_PROJECT_ANSWER, "project.answer", GROUP_MISSIONS, .mutates = true, .global = true,
		.tool = "answer_project_decision",
		.tool_help = "Answer an open decision.",
		.summary = "Answer an open decision",
		.help = "An answer stands; to change course, record another decision.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			{ "decision", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "ID", .tool_name = "at",
			  .help = "The decision's `id`, or its `at`." },
			{ "answer", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "ANSWER",
			  .help = "What was decided." },
			GRANTED_TERMS),
		.result = FIELDS(DECISION, MUTATED),
	},
	{
		OPERATION_PROJECT_DECISIONS, "project.decisions", GROUP_MISSIONS, .global = true,
		.tool = "get_project_decisions",
		.tool_help = "A project's decisions, newest first.",
		.summary = "List a project's decisions",
		.help = "Newest first.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			{ "status", VALUE_STRING, .flag = "status", .choices = CHOICES("open", "answered"), .help = "Only these." },
			AFTER("ID")),
		.result = FIELDS(OBJECTS("decisions", decision_fields, "Newest first."), NEXT_AFTER, WARNINGS),
	},
	{
		OPERATION_PROJECT_LINK, "project.link", GROUP_MISSIONS, .mutates = true, .global = true,
		.tool = "link_mission_to_project",
		.tool_help = "Put a mission under a project's grant, or on another of its tasks.",
		.summary = "Put a mission in a project, or on another track",
		.help = "A mission that is underway must be one that the project could start now. It gains no right to publish, "
			"and none leaves its project for another.",
		.arguments = ARGUMENTS(
			SLUG_WORD,
			MISSION_WORD,
			{ "track", VALUE_STRING, .flag = "track", .placeholder = "KEY", .help = "The track that it is an attempt on.",
			  .tool_help = "A task_key" }),
		.result = FIELDS({ "mission", VALUE_OBJECT, .fields = mission_fields, .help = "The mission." }, MUTATED),
	},
	{
		OPERATION_PROJECT_RM, "project.rm", GROUP_MISSIONS, .mutates = true, .global = true, .destructive = true,
		.summary = "Delete a project",
		.help = "Its tracks, receipts, decisions, controller and conversation go with it. Its missions must have ended; they stay, without a project.",
		.arguments = ARGUMENTS(SLUG_WORD),
		.result = FIELDS(SLUG, MUTATED),
	},
	END,
};
