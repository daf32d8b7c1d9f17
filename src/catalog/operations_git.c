/* Git, run inside a session. Paths are plain strings here, since only the session can tell what they mean. */
#include "src/catalog/declare.h"

/* clang-format off */

#define SESSION \
	{ "workspace_session_id", VALUE_NAME, .required = true, .form = FORM_WORD, .placeholder = "NAME", \
	  .help = "The session, which must be open." }
#define REPOSITORY \
	{ "path", VALUE_STRING, .flag = "path", .placeholder = "DIR", \
	  .help = "The repository: from the project's root, or absolute in the session. The root unless given." }
#define HOW(time) \
	{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME", .positive = true, .maximum = 86400000, \
	  .help = "Give up after this long; " time " unless given." }, \
	GRANTED_TERMS, \
	{ "granted_env", VALUE_STRING, .list = true, .form = FORM_IMPLIED, \
	  .help = "NAME=VALUE, or NAME to pass one of the caller's variables in." }
#define HOW_LOCALLY HOW("2 minutes")
#define HOW_REMOTELY \
	{ "secrets", VALUE_STRING, .list = true, .flag = "secret", .placeholder = "NAME", .not_in_tool = true, \
	  .help = "Give git this unbound secret as a variable." }, \
	{ "logins", VALUE_STRING, .list = true, .flag = "login", .placeholder = "URL=VARIABLE", \
	  .help = "Log in to that server with the token in this variable of git's." }, \
	HOW("10 minutes")
#define REMOTE \
	{ "remote", VALUE_STRING, .form = FORM_WORD, .placeholder = "REMOTE", \
	  .help = "A remote's name, or a URL. Unless given, the branch's own, or else origin." }
#define IDENTITY \
	{ "author_name", VALUE_STRING, .flag = "author-name", .placeholder = "NAME", \
	  .help = "Of the author and committer, in place of git's user.name." }, \
	{ "author_email", VALUE_STRING, .flag = "author-email", .placeholder = "ADDRESS", .help = "In place of user.email." }

#define HEAD_FIELDS \
	{ "path", VALUE_STRING, .help = "The directory that git ran in or made, as the session has it." }, \
	{ "branch", VALUE_STRING, .optional = true, .help = "The current branch; missing if HEAD is detached." }, \
	{ "commit", VALUE_STRING, .optional = true, .help = "HEAD's id; missing before the first commit." }

const Operation git_operations[] = {
	{
		OPERATION_GIT_CLONE, "git.clone", GROUP_RUNTIME, .mutates = true,
		.summary = "Clone a repository into a session",
		.help = "Git runs inside the session, with its network and its repositories. A URL with a password is refused.",
		.arguments = ARGUMENTS(
			SESSION,
			{ "url", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "URL",
			  .help = "An https, http, ssh, git or file URL, HOST:PATH, or a path in the session." },
			{ "path", VALUE_STRING, .form = FORM_WORD, .placeholder = "DIR",
			  .help = "A new or empty directory: from the project's root, or absolute. Named after the URL unless given." },
			{ "branch", VALUE_STRING, .flag = "branch", .letter = 'b', .placeholder = "NAME",
			  .help = "The branch or tag to check out, in place of the remote's default." },
			{ "depth", VALUE_INTEGER, .flag = "depth", .placeholder = "N", .maximum = 2147483647,
			  .help = "Fetch only this many commits, of one branch. 0, the default, is all." },
			HOW_REMOTELY),
		.result = FIELDS(HEAD_FIELDS, MUTATED),
	},
	{
		OPERATION_GIT_INIT, "git.init", GROUP_RUNTIME, .mutates = true,
		.summary = "Make a repository in a session",
		.help = "Makes the directory too, if need be. A repository that is there stays as it is.",
		.arguments = ARGUMENTS(
			SESSION,
			{ "path", VALUE_STRING, .form = FORM_WORD, .placeholder = "DIR",
			  .help = "From the project's root, or absolute in the session. The root unless given." },
			{ "branch", VALUE_STRING, .flag = "branch", .letter = 'b', .placeholder = "NAME",
			  .help = "The first branch, in place of git's default." },
			HOW_LOCALLY),
		.result = FIELDS(HEAD_FIELDS, MUTATED),
	},
	{
		OPERATION_GIT_STATUS, "git.status", GROUP_RUNTIME,
		.summary = "Show what git sees in a session",
		.help = "Compares with the repository's HEAD. 'ephrun status' shows what a publish would take.",
		.arguments = ARGUMENTS(SESSION, REPOSITORY, HOW_LOCALLY),
		.result = FIELDS(
			HEAD_FIELDS,
			{ "upstream", VALUE_STRING, .optional = true, .help = "The branch that it tracks, such as origin/main." },
			{ "ahead", VALUE_INTEGER, .help = "Commits that the upstream lacks." },
			{ "behind", VALUE_INTEGER, .help = "Commits that only the upstream has." },
			{ "clean", VALUE_BOOLEAN, .help = "Nothing is changed or untracked." },
			{ "staged", VALUE_INTEGER, .help = "How many files have changes in the index." },
			{ "unstaged", VALUE_INTEGER, .help = "How many tracked files differ from the index." },
			{ "untracked", VALUE_INTEGER, .help = "How many are untracked; a whole directory counts once." },
			{ "conflicted", VALUE_INTEGER, .help = "How many are unmerged." },
			OBJECTS("files", FIELDS(
				{ "path", VALUE_STRING, .help = "From the repository's top." },
				{ "kind", VALUE_STRING,
				  .help = "added, modified, deleted, renamed, copied, type_changed, untracked or conflicted." },
				{ "index", VALUE_STRING, .help = "Git's letter for the index: '.' if unchanged, '?' if untracked." },
				{ "worktree", VALUE_STRING, .help = "The same for the file itself." },
				{ "staged", VALUE_BOOLEAN, .help = "A commit would take a change of it." },
				{ "from", VALUE_STRING, .optional = true, .help = "What it was renamed or copied from." }),
				"In git's order; the first 1,000."),
			OMITTED("files"),
			WARNINGS),
	},
	{
		OPERATION_GIT_BRANCH, "git.branch", GROUP_RUNTIME, .mutates = true,
		.summary = "List, make or switch git branches in a session",
		.help = "create makes a branch at HEAD and switches to it only if asked. checkout also takes a branch that "
			"only a remote has. Each answers with the local branches.",
		.arguments = ARGUMENTS(
			SESSION,
			{ "action", VALUE_STRING, .form = FORM_WORD, .placeholder = "ACTION",
			  .choices = CHOICES("list", "create", "checkout"), .help = "list unless given." },
			{ "branch", VALUE_STRING, .form = FORM_WORD, .placeholder = "BRANCH", .help = "For create and checkout." },
			{ "switch", VALUE_BOOLEAN, .flag = "switch",
			  .help = "With create: switch to it too. That works before the first commit." },
			REPOSITORY,
			HOW_LOCALLY),
		.result = FIELDS(
			HEAD_FIELDS,
			{ "branches", VALUE_STRING, .list = true, .help = "By name; the first 1,000." },
			OMITTED("branches"),
			MUTATED),
	},
	{
		OPERATION_GIT_COMMIT, "git.commit", GROUP_RUNTIME, .mutates = true,
		.summary = "Stage and commit in a session",
		.help = "Stages the files, or every change, and commits all that is then staged. The repository's hooks run.",
		.arguments = ARGUMENTS(
			SESSION,
			{ "message", VALUE_STRING, .required = true, .flag = "message", .letter = 'm', .placeholder = "TEXT",
			  .help = "The commit's message." },
			{ "files", VALUE_STRING, .list = true, .form = FORM_WORD, .placeholder = "FILE",
			  .help = "Stage only these files and directories, from --path. They are names, not patterns." },
			REPOSITORY,
			IDENTITY,
			HOW_LOCALLY),
		.result = FIELDS(HEAD_FIELDS, MUTATED),
	},
	{
		OPERATION_GIT_PULL, "git.pull", GROUP_RUNTIME, .mutates = true, .destructive = true,
		.summary = "Fetch and merge in a session",
		.help = "It merges, and never rebases. After a conflict the files have markers, and a commit "
			"concludes the merge.",
		.arguments = ARGUMENTS(
			SESSION,
			REMOTE,
			{ "branch", VALUE_STRING, .form = FORM_WORD, .placeholder = "BRANCH",
			  .help = "The remote's branch. Unless given, the upstream, or else the current branch's namesake." },
			REPOSITORY,
			IDENTITY,
			HOW_REMOTELY),
		.result = FIELDS(
			HEAD_FIELDS,
			{ "remote", VALUE_STRING, .help = "What it pulled from." },
			{ "updated", VALUE_BOOLEAN, .help = "HEAD has moved." },
			MUTATED),
	},
	{
		OPERATION_GIT_PUSH, "git.push", GROUP_RUNTIME, .mutates = true, .destructive = true,
		.summary = "Push a branch from a session",
		.help = "Pushes one branch to its namesake on the remote, and never by force.",
		.arguments = ARGUMENTS(
			SESSION,
			REMOTE,
			{ "branch", VALUE_STRING, .form = FORM_WORD, .placeholder = "BRANCH",
			  .help = "A local branch; the current one unless given." },
			{ "set_upstream", VALUE_BOOLEAN, .flag = "set-upstream", .letter = 'u',
			  .help = "Have the branch track the one that it is pushed to." },
			REPOSITORY,
			HOW_REMOTELY),
		.result = FIELDS(
			{ "path", VALUE_STRING, .help = "The directory that git ran in, as the session has it." },
			{ "remote", VALUE_STRING, .help = "What it pushed to." },
			{ "branch", VALUE_STRING, .help = "The branch that it pushed." },
			{ "outcome", VALUE_STRING, .help = "created, updated or up_to_date." },
			{ "remote_said", VALUE_STRING, .optional = true, .help = "The server's words, such as a link to a pull request." },
			MUTATED),
	},
	END,
};
