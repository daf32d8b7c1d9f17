/* Sessions, and the work that moves between them, head and the checkout. */
#include "src/catalog/declare.h"
#include "src/catalog/protocol.h"

/* clang-format off */

#define ANY_BRANCH \
	{ "any_branch", VALUE_BOOLEAN, .flag = "any-branch", .help = "Go on although the git branch has changed.", \
	  .tool_help = "" }
#define GRACE \
	{ "grace_s", VALUE_INTEGER, .flag = "grace", .placeholder = "SECONDS", .maximum = 3600, \
	  .help = "Give running commands this long to end.", .tool_help = "Wait for commands" }

const Argument terms_arguments[] = { TERMS_ARGUMENTS, END };

#define CHANGE_FIELDS \
	{ "path", VALUE_STRING, .help = "From the project's root." }, \
	{ "kind", VALUE_STRING, .help = "added, modified, deleted or renamed." }, \
	{ "type", VALUE_STRING, .help = "file, link or directory." }, \
	{ "from", VALUE_STRING, .optional = true, .help = "The former path of a renamed file." }, \
	{ "host_runs", VALUE_BOOLEAN, .optional = true, .help = "Tools on the host run this file by themselves." }

const Field change_fields[] = { CHANGE_FIELDS, END };

static const Field skipped_fields[] = {
	{ "path", VALUE_STRING, .help = "From the project's root." },
	{ "reason", VALUE_STRING, .help = "ignored, excluded, special (a socket or FIFO), commits or submodule_commit." },
	END,
};

const Field hunk_fields[] = {
	{ "start", VALUE_INTEGER, .help = "The first line, from 1." },
	{ "end", VALUE_INTEGER, .help = "The last line." },
	END,
};

const Field overlap_fields[] = {
	{ "path", VALUE_STRING, .help = "From the project's root." },
	{ "with", VALUE_STRING, .help = "session or head." },
	{ "session", VALUE_STRING, .optional = true, .help = "The other session, or the one that published to head." },
	{ "revision", VALUE_INTEGER, .optional = true, .help = "With head: the last revision that changed it." },
	{ "collides", VALUE_BOOLEAN, .help = "A merge of the two would stop here." },
	{ "hunks", VALUE_OBJECT, .list = true, .optional = true, .fields = hunk_fields, .help = "The lines that collide." },
	END,
};

const Field conflict_fields[] = { CONFLICT_FIELDS, END };

#define SKIPPED OBJECTS("skipped", skipped_fields, "What is left out, and why.")

const Field check_fields[] = {
	{ "commands", VALUE_STRING, .list = true, .help = "The checks, which run in turn until one fails." },
	{ "passed", VALUE_BOOLEAN, .help = "All exited 0." },
	{ "exit_code", VALUE_INTEGER, .help = "Of the last that ran." },
	{ "timed_out", VALUE_BOOLEAN, .help = "That one ran out of time." },
	{ "duration_ms", VALUE_INTEGER, .help = "How long they took." },
	{ "batch_size", VALUE_INTEGER, .help = "How many publishes were checked together." },
	{ "revision", VALUE_INTEGER, .optional = true, .help = "The revision that passed: the batch's last." },
	{ "output", VALUE_STRING, .help = "The end of the last one's output." },
	{ "dropped", VALUE_INTEGER, .help = "Bytes of output before that." },
	END,
};

const Field catalog_failure_fields[] = {
	{ "check", VALUE_OBJECT, .optional = true, .fields = check_fields, .help = "With the code check_failed: how it went." },
	{ "conflicts", VALUE_OBJECT, .list = true, .optional = true, .fields = conflict_fields,
	  .help = "With the code conflict: each path that collides." },
	BLOCKED,
	{ "paths", VALUE_STRING, .list = true, .optional = true,
	  .help = "With the code would_revert: each path that went back to git's version." },
	{ "placement", VALUE_OBJECT, .optional = true, .fields = placement_fields,
	  .help = "With the code no_capacity: the risk, and why no node would do." },
	WARNINGS,
	END,
};

const Field apply_fields[] = {
	{ "revision", VALUE_INTEGER, .help = "The revision that the checkout now holds." },
	CHANGES("What was written, or would be."),
	{ "held", VALUE_OBJECT, .list = true, .optional = true, .fields = change_fields, .help = "What goes on waiting." },
	CONFLICTS("Files that have markers, and collisions that can have none."),
	{ "dry_run", VALUE_BOOLEAN, .help = "Nothing was written." },
	{ "saved", VALUE_STRING, .optional = true, .help = "A directory with the checkout's versions that head replaced." },
	{ "operation_id", VALUE_STRING, .optional = true, .help = "Names this call in the records." },
	WARNINGS,
	END,
};

const Field publish_fields[] = {
	{ "session", VALUE_STRING, .help = "The session's name." },
	{ "revision", VALUE_INTEGER, .help = "Its revision; head, if it made none." },
	CHANGES("The session's changes. With none, no revision was made."),
	SKIPPED,
	{ "closed", VALUE_BOOLEAN, .help = "The session was closed." },
	{ "remaining", VALUE_INTEGER, .optional = true, .help = "With paths: how many changes stay in the session." },
	{ "check", VALUE_OBJECT, .optional = true, .fields = check_fields, .help = "The check that it passed." },
	APPLIED,
	FAILURE("apply_error", "Why the apply failed; the publish stands."),
	{ "operation_id", VALUE_STRING, .optional = true, .help = "Names this call in the records." },
	WARNINGS,
	END,
};

#define UPDATE_FIELDS \
	{ "session", VALUE_STRING, .optional = true, .help = "The session's name." }, \
	{ "revision", VALUE_INTEGER, .optional = true, .help = "Its merge base now." }, \
	{ "changes", VALUE_OBJECT, .list = true, .optional = true, .fields = change_fields, \
	  .help = "What was written in the session, ignored files aside." }, \
	{ "conflicts", VALUE_OBJECT, .list = true, .optional = true, .fields = conflict_fields, .help = "What is left to resolve." }, \
	{ "saved", VALUE_STRING, .optional = true, .help = "A directory with the session's versions that were replaced." }

const Field run_fields[] = { OUTCOME_FIELDS, MUTATED, END };

const Operation core_operations[] = {
	{
		OPERATION_RUN, "run", GROUP_RUNTIME, .mutates = true, .streams = true,
		.summary = "Run a command in a session",
		.help = "The command runs in a private copy of the project, in the current directory. Without --session, "
			"the session is closed afterwards unless it holds changes or new commits.",
		.arguments = ARGUMENTS(
			{ "session", VALUE_NAME, .flag = "session", .letter = 's', .placeholder = "NAME",
			  .help = "Make this session or use it again; it stays until published or discarded." },
			{ "attempts", VALUE_INTEGER, .flag = "attempts", .letter = 'n', .placeholder = "N", .positive = true,
			  .maximum = FORKS_AT_ONCE_MAX,
			  .help = "Try it at once in this many forks of --session, or of head. For the command line alone." },
			{ "publish", VALUE_BOOLEAN, .flag = "publish", .help = "Publish if the command exits 0." },
			{ "remove", VALUE_BOOLEAN, .flag = "rm", .excludes = "publish",
			  .help = "Delete the session afterwards, whatever it holds." },
			{ "detach", VALUE_BOOLEAN, .flag = "detach", .letter = 'd',
			  .help = "Print the command's id and return." },
			{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME",
			  .help = "End the command and all that it started after this long, such as 90s or 5m." },
			{ "env", VALUE_STRING, .list = true, .flag = "env", .letter = 'e', .placeholder = "NAME[=VALUE]",
			  .help = "Set a variable, or pass one of yours in." },
			OWN_BRANCH_ARGUMENTS,
			TERMS_ARGUMENTS,
			ANY_BRANCH,
			{ "argv", VALUE_STRING, .list = true, .required = true, .form = FORM_COMMAND, .placeholder = "CMD",
			  .waived_by = CHOICES("image", "rootfs"),
			  .help = "The program and its arguments. With --image or -D it may be left out, for a shell." },
			STREAM_ARGUMENTS),
		.result = run_fields,
	},
	{
		OPERATION_LS, "ls", GROUP_RUNTIME,
		.tool = "list_workspace_sessions",
		.tool_help = "List open sessions, or closed ones.",
		.summary = "List sessions",
		.help = "Shows each session's state, age, changes, use of the disk and ports.",
		.arguments = ARGUMENTS(
			{ "closed", VALUE_BOOLEAN, .flag = "closed", .help = "List the closed sessions that can be restored.",
			  .tool_help = "" }),
		.result = FIELDS(
			OBJECTS("sessions", FIELDS(
				{ "name", VALUE_STRING, .help = "The session's name." },
				{ "state", VALUE_STRING, .help = "running, idle, paused, stopped or closed." },
				{ "node", VALUE_STRING, .optional = true, .help = "The node that it runs on, unless that is this one." },
				{ "unreachable", VALUE_BOOLEAN, .optional = true,
				  .help = "Its node does not answer, so the rest is what was last known." },
				{ "network", VALUE_STRING, .optional = true, .help = "deny, restricted, open or host." },
				{ "allow", VALUE_STRING, .list = true, .optional = true, .help = "Its network rules." },
				{ "isolation", VALUE_STRING, .optional = true, .help = "standard or strict." },
				{ "image", VALUE_STRING, .optional = true, .help = "The id of the image that it runs on." },
				{ "rootfs", VALUE_STRING, .optional = true, .help = "The tree that it runs on." },
				{ "home_user", VALUE_BOOLEAN, .optional = true, .help = "Its project is at /home/user." },
				{ "binds", VALUE_OBJECT, .list = true, .optional = true, .fields = FIELDS(
					{ "source", VALUE_STRING, .help = "The host's path." },
					{ "target", VALUE_STRING, .help = "Where the session has it." },
					{ "read_only", VALUE_BOOLEAN, .help = "Whether it came by --bind-ro." }),
					.help = "What of the host is bound into it." },
				{ "created_ms", VALUE_INTEGER, .help = "When it was made, in milliseconds since 1970." },
				{ "base_revision", VALUE_INTEGER, .help = "The revision that it started from or last updated to." },
				{ "changes", VALUE_INTEGER, .optional = true, .help = "How many changes it would publish." },
				OVERLAPS,
				{ "publishing", VALUE_STRING, .optional = true, .help = "In the queue: waiting or checking." },
				{ "disk_bytes", VALUE_INTEGER, .help = "What it has written." },
				{ "stops_ms", VALUE_INTEGER, .optional = true, .help = "When its time to live ends." },
				{ "ports", VALUE_OBJECT, .list = true, .optional = true, .fields = port_fields,
				  .help = "What it listens on, or has a URL for." },
				{ "closed_ms", VALUE_INTEGER, .optional = true, .help = "When it was closed." },
				{ "closed_as", VALUE_STRING, .optional = true, .help = "published, discarded, finished or expired." },
				{ "expires_ms", VALUE_INTEGER, .optional = true, .help = "Until when it can be restored; without this, until gc." }),
				"Oldest first."),
			WARNINGS),
	},
	{
		OPERATION_STATUS, "status", GROUP_RUNTIME,
		.tool = "workspace_session_status",
		.tool_help = "List a session's changes and conflicts; with no session, published work not yet applied.",
		.summary = "List a session's changes, or what apply would write",
		.help = "With NAME, lists what publishing that session would bring. Without, lists the published work that "
			"is not yet in the checkout.",
		.arguments = ARGUMENTS(SESSION_WORD(.help = "The session."), PATH_WORDS(.help = "List the changes at these paths alone.")),
		.result = FIELDS(
			{ "session", VALUE_STRING, .optional = true, .help = "The session's name." },
			{ "revision", VALUE_INTEGER, .help = "Head." },
			{ "base_revision", VALUE_INTEGER, .optional = true, .help = "The session's merge base." },
			CHANGES("In path order."),
			SKIPPED,
			CONFLICTS("What an update left to resolve, or where the checkout collides with head."),
			OVERLAPS,
			WARNINGS),
	},
	{
		OPERATION_DIFF, "diff", GROUP_RUNTIME,
		.tool = "workspace_session_diff",
		.tool_help = "A session's patch, cut at 19 KB; with no session, unapplied published work.",
		.summary = "Show the same changes as a patch",
		.help = "Prints what 'ephrun status' lists, as a patch that 'git apply' takes.",
		.arguments = ARGUMENTS(
			SESSION_WORD(.help = "The session."),
			{ "tool", VALUE_STRING, .flag = "tool", .value_optional = true, .placeholder = "TOOL", .not_in_tool = true,
			  .help = "Open copies of each file in git's diff.tool, or in this one. Edits to them are lost." },
			{ "output", VALUE_PATH, .form = FORM_IMPLIED,
			  .help = "Make no patch, and copy both sides of each file into this new or empty directory." },
			PATH_WORDS(.help = "Show these paths alone.")),
		.result = FIELDS(
			{ "patch", VALUE_STRING, .help = "In git's format." },
			{ "sha256", VALUE_STRING, .help = "Of the patch, for the argument reviewed of publish and apply." },
			OBJECTS("changes", FIELDS(CHANGE_FIELDS, COPY("before", "With output."), COPY("after", "With output.")),
				"What the patch holds."),
			OUTPUT_CHECKOUT,
			WARNINGS),
	},
	{
		OPERATION_PUBLISH, "publish", GROUP_RUNTIME, .mutates = true,
		.tool = "publish_workspace_session",
		.tool_help = "Merge a session into head, all or nothing; unless keep, close it. That ends its commands; half-done work is published too.",
		.summary = "Merge a session's changes into head, all or nothing",
		.help = "Merges as git does, and is refused where git would stop. Ignored files and .git are left out. The "
			"session is then closed, which ends its commands, and can be restored. The checkout changes only with "
			"'ephrun apply'.",
		.arguments = ARGUMENTS(
			SESSION_WORD(.required = true, .help = "The session."),
			{ "keep", VALUE_BOOLEAN, .flag = "keep", .help = "Leave the session open and its commands running.",
			  .tool_help = "" },
			GRACE,
			{ "apply", VALUE_BOOLEAN, .flag = "apply", .help = "Then write head to the checkout.",
			  .not_in_tool = true },
			{ "check", VALUE_STRING, .flag = "check", .placeholder = "CMD",
			  .help = "Move head only if this command line passes on the merged result, after any configured check.",
			  .tool_help = "Must pass on the merge" },
			{ "include", VALUE_PATH, .list = true, .flag = "include", .placeholder = "PATH",
			  .help = "Also publish this ignored path, as one unit.", .tool_help = "Ignored paths to publish too" },
			{ "reviewed", VALUE_STRING, .flag = "reviewed", .placeholder = "SHA256", .excludes = "include",
			  .not_in_tool = true, .help = "Refuse unless 'ephrun diff NAME' still gives the patch with this digest." },
			{ "allow_revert", VALUE_BOOLEAN, .flag = "allow-revert",
			  .help = "Go on although someone else's uncommitted work went back to git's version.", .tool_help = "" },
			ANY_BRANCH,
			{ "message", VALUE_STRING, .flag = "message", .letter = 'm', .placeholder = "TEXT",
			  .help = "Describe the change, for the history.", .tool_help = "" },
			PATH_WORDS(.help = "Publish these paths alone. The session stays open if it has more.")),
		.result = publish_fields,
	},
	{
		OPERATION_CHECK, "check", GROUP_MANAGEMENT, .mutates = true,
		.summary = "Show or set the check that every publish must pass, and show its queue",
		.help = "A check is a command line that runs on the merged result, in a throwaway session. Head moves only "
			"if it exits 0. The settings can add more.",
		.arguments = ARGUMENTS(
			{ "set", VALUE_STRING, .flag = "set", .placeholder = "CMD", .excludes = "unset",
			  .help = "Make this the sandbox's own check." },
			{ "unset", VALUE_BOOLEAN, .flag = "unset", .help = "Remove the sandbox's own check." }),
		.result = FIELDS(
			{ "checks", VALUE_STRING, .list = true, .help = "The sandbox's own, and then those of the settings." },
			OBJECTS("queue", FIELDS(
				{ "session", VALUE_STRING, .help = "The session's name." },
				{ "state", VALUE_STRING, .help = "waiting or checking." },
				{ "since_ms", VALUE_INTEGER, .help = "When it joined, in milliseconds since 1970." }),
				"The publishes that wait, in their order."),
			MUTATED),
	},
	{
		OPERATION_UPDATE, "update", GROUP_RUNTIME, .mutates = true,
		.tool = "update_workspace_session",
		.tool_help = "Merge head into a session. Colliding lines get conflict markers.",
		.summary = "Merge head into a session",
		.help = "Running programs see ordinary edits. Where lines collide the file gets conflict markers, and the "
			"session cannot be published until they are gone.",
		.arguments = ARGUMENTS(
			SESSION_WORD(.required = true, .waived_by = CHOICES("all"), .help = "The session."),
			{ "all", VALUE_BOOLEAN, .flag = "all", .letter = 'a', .excludes = "session", .not_in_tool = true,
			  .help = "Update every open session. One that fails does not stop the rest." },
			{ "abort", VALUE_BOOLEAN, .flag = "abort", .needs = "session", .excludes = "take", .not_in_tool = true,
			  .help = "Take the last update back. Later edits to the files that it wrote are saved." },
			{ "take", VALUE_STRING, .flag = "take", .choices = CHOICES("head", "session"), .needs = "paths",
			  .excludes = "all",
			  .help = "Settle the conflicts at PATH with this side's whole version.",
			  .tool_help = "Settle paths with this side" },
			ANY_BRANCH,
			PATH_WORDS(.needs = "take", .help = "The paths for --take.")),
		.result = FIELDS(
			UPDATE_FIELDS,
			{ "sessions", VALUE_OBJECT, .list = true, .optional = true, .help = "With all, in place of those: one for each.",
			  .fields = FIELDS(UPDATE_FIELDS, FAILURE("error", "Why it was not updated.")) },
			MUTATED),
	},
	{
		OPERATION_APPLY, "apply", GROUP_MANAGEMENT, .mutates = true, .destructive = true,
		.tool = "apply_changes",
		.tool_help = "Write published work to the user's checkout. Writes nothing if one of their edits collides.",
		.summary = "Write published work to the checkout",
		.help = "Keeps your own edits, and writes nothing if one of them collides. Git's index is left alone.",
		.arguments = ARGUMENTS(
			{ "dry_run", VALUE_BOOLEAN, .flag = "dry-run", .letter = 'n', .help = "Only list what would be written." },
			{ "markers", VALUE_BOOLEAN, .flag = "markers",
			  .help = "Write conflict markers where an edit collides, and apply the rest." },
			{ "take", VALUE_STRING, .flag = "take", .choices = CHOICES("head", "checkout"), .needs = "paths",
			  .excludes = "dry_run", .help = "Settle the collisions at PATH with this side's whole version.",
			  .tool_help = "Settle the collisions at paths with this side's whole version." },
			{ "reviewed", VALUE_STRING, .flag = "reviewed", .placeholder = "SHA256", .not_in_tool = true,
			  .help = "Refuse unless 'ephrun diff' still gives the patch with this digest." },
			ANY_BRANCH,
			PATH_WORDS(.needs = "take", .help = "The paths for --take.")),
		.result = apply_fields,
	},
	{
		OPERATION_SYNC, "sync", GROUP_MANAGEMENT, .mutates = true,
		.summary = "Take the checkout's edits into head",
		.help = "This happens by itself before head is read. Asking for it looks at every file, and so also finds "
			"writes that the kernel does not report.",
		.arguments = ARGUMENTS(ANY_BRANCH),
		.result = FIELDS(
			{ "revision", VALUE_INTEGER, .help = "Head." },
			CHANGES("What head took in; none for the first snapshot."),
			CONFLICTS("Edits that collide with work not yet applied."),
			MUTATED),
	},
	{
		OPERATION_DISCARD, "discard", GROUP_RUNTIME, .mutates = true, .destructive = true,
		.tool = "destroy_workspace_session",
		.tool_help = "Close a session without publishing.",
		.summary = "Close sessions without publishing",
		.help = "Ends their commands. 'ephrun restore' brings a session back, for a time.",
		.arguments = ARGUMENTS(
			{ "sessions", VALUE_STRING, .list = true, .required = true, .form = FORM_WORD, .placeholder = "NAME",
			  .waived_by = CHOICES("all", "idle_ms"), .help = "The sessions, or patterns such as 'try-*'.",
			  .tool_name = "workspace_session_id", .tool_help = "", .tool_takes_one = true },
			{ "all", VALUE_BOOLEAN, .flag = "all", .letter = 'a', .excludes = "sessions", .not_in_tool = true,
			  .help = "Discard every open session." },
			{ "idle_ms", VALUE_DURATION, .flag = "idle", .placeholder = "TIME", .positive = true, .not_in_tool = true,
			  .help = "Discard only those that have run no command and changed no file for this long." },
			GRACE),
		.result = FIELDS({ "discarded", VALUE_STRING, .list = true, .help = "Their names." }, MUTATED),
	},
	{
		OPERATION_RESTORE, "restore", GROUP_RUNTIME, .mutates = true,
		.tool = "restore_workspace_session",
		.tool_help = "Reopen a closed session.",
		.summary = "Open a closed session again",
		.help = "Brings back the session of that name that was closed last, with all its files and commits.",
		.arguments = ARGUMENTS(
			SESSION_WORD(.required = true, .help = "The closed session."),
			{ "as", VALUE_NAME, .flag = "as", .placeholder = "NEW", .help = "Give it this name.", .tool_help = "New name" }),
		.result = FIELDS({ "session", VALUE_STRING, .help = "Its name now." }, MUTATED),
	},
	{
		OPERATION_HISTORY, "history", GROUP_OBSERVABILITY,
		.tool = "history",
		.tool_help = "List revisions, newest first: who moved head, and when.",
		.summary = "List revisions",
		.help = "Shows who moved head and when, newest first.",
		.arguments = ARGUMENTS(
			{ "limit", VALUE_INTEGER, .flag = "limit", .letter = 'n', .placeholder = "COUNT", .maximum = 100000,
			  .help = "Show at most this many; 1000 unless given." }),
		.result = FIELDS(
			OBJECTS("revisions", FIELDS(
				{ "revision", VALUE_INTEGER, .help = "Its number." },
				{ "kind", VALUE_STRING, .help = "snapshot, sync or publish." },
				{ "session", VALUE_STRING, .optional = true, .help = "The session that published it." },
				{ "message", VALUE_STRING, .optional = true, .help = "As given to publish." },
				{ "time_ms", VALUE_INTEGER, .help = "In milliseconds since 1970." },
				{ "files", VALUE_INTEGER, .help = "How many files it changed." },
				{ "applied", VALUE_BOOLEAN, .help = "The checkout has it." }), "Newest first."),
			WARNINGS),
	},
	END,
};
