/* Git, in a sandbox. */
#include <inttypes.h>

#include "mcp/e2b/tools.h"

#define CLONE_PATH E2B_HOME "/repo"

/* Sets @key to the argument of that name, or else to @fallback. */
static void echo(Json *answer, const Errand *errand, const char *key, const char *fallback)
{
	json_set_string(answer, key, errand_string(errand, key) ?: fallback);
}

static void tell_cloned(Errand *errand, const Json *result)
{
	const Json *depth = json_get(errand->arguments, "depth");
	Json *answer = e2b_message("Repository cloned successfully");

	echo(answer, errand, "repoUrl", NULL);
	echo(answer, errand, "path", CLONE_PATH);
	echo(answer, errand, "branch", "default");
	if (depth && depth->integer == 0)
		json_set_string(answer, "depth", "full");
	else
		json_set_integer(answer, "depth", depth ? depth->integer : 1);
	e2b_copy(answer, "commit", result, "commit");
	errand_answer(errand, answer, false);
}

static void tell_initialized(Errand *errand, _unused_ const Json *result)
{
	Json *answer = e2b_message("Repository initialized");

	echo(answer, errand, "path", NULL);
	errand_answer(errand, answer, false);
}

/* As the short format has it, where a space means unchanged. */
static const char *letter_of(const Json *file, const char *side)
{
	const char *letter = json_get_string(file, side);

	return text_equal(letter, ".") ? " " : letter;
}

static Json *describe_file(const Json *file)
{
	const char *kind = json_get_string(file, "kind");
	Json *item = json_new(JSON_OBJECT);

	e2b_copy(item, "name", file, "path");
	json_set_string(item, "status",
			text_equal(kind, "conflicted")	   ? "conflict"
			: text_equal(kind, "type_changed") ? "typechange"
							   : kind);
	json_set_string(item, "indexStatus", letter_of(file, "index"));
	json_set_string(item, "workingTreeStatus", letter_of(file, "worktree"));
	e2b_copy(item, "staged", file, "staged");
	e2b_copy(item, "renamedFrom", file, "from");
	return item;
}

static void warn_of_omitted(Errand *errand, const Json *result, const char *what)
{
	if (json_get_integer(result, "omitted") > 0)
		errand_warn(errand, "%" PRId64 " more %s are not listed; run git with sandbox_exec to see them",
			    json_get_integer(result, "omitted"), what);
}

static void tell_status(Errand *errand, const Json *result)
{
	int64_t total = (int64_t)json_count(json_get(result, "files")) + json_get_integer(result, "omitted");
	int64_t staged = json_get_integer(result, "staged");
	int64_t untracked = json_get_integer(result, "untracked");
	int64_t conflicted = json_get_integer(result, "conflicted");
	Json *answer = json_new(JSON_OBJECT);

	e2b_copy(answer, "currentBranch", result, "branch");
	e2b_copy(answer, "upstream", result, "upstream");
	e2b_copy(answer, "ahead", result, "ahead");
	e2b_copy(answer, "behind", result, "behind");
	json_set_boolean(answer, "detached", !json_get_string(result, "branch"));
	Json *files = json_set(answer, "fileStatus", json_new(JSON_ARRAY));
	JSON_FOREACH(file, json_get(result, "files"))
		json_append(files, describe_file(file));
	json_set_boolean(answer, "isClean", total == 0);
	json_set_boolean(answer, "hasChanges", total > 0);
	json_set_boolean(answer, "hasStaged", staged > 0);
	json_set_boolean(answer, "hasUntracked", untracked > 0);
	json_set_boolean(answer, "hasConflicts", conflicted > 0);
	json_set_integer(answer, "totalCount", total);
	json_set_integer(answer, "stagedCount", staged);
	json_set_integer(answer, "unstagedCount", total - staged);
	json_set_integer(answer, "untrackedCount", untracked);
	json_set_integer(answer, "conflictCount", conflicted);
	warn_of_omitted(errand, result, "files");
	errand_answer(errand, answer, false);
}

/* Programs that were written for E2B commit without saying who they are. */
static void retry_with_identity(Errand *errand, const Json *failure)
{
	if (error_code_from_name(json_get_string(failure, "code")) != ERROR_SETTINGS ||
	    json_get(errand->memo, "retried")) {
		errand_pass_failure(errand, failure);
		return;
	}
	Json *params = errand_call_as_mapped(errand);

	json_set_boolean(errand->memo, "retried", true);
	json_set_string(params, "author_name", errand_string(errand, "authorName") ?: "Sandbox");
	json_set_string(params, "author_email", errand_string(errand, "authorEmail") ?: "sandbox@ephrun.invalid");
}

static void tell_committed(Errand *errand, const Json *result)
{
	Json *answer = e2b_message("Committed successfully");

	e2b_copy(answer, "commitMessage", errand->arguments, "message");
	json_set_string(answer, "filesStaged", "all");
	e2b_copy(answer, "filesStaged", errand->arguments, "files");
	e2b_copy(answer, "commit", result, "commit");
	errand_answer(errand, answer, false);
}

static void tell_exchanged(Errand *errand, const Json *result)
{
	Json *answer = e2b_message(errand->tool->operation == OPERATION_GIT_PUSH ? "Pushed successfully"
										 : "Pulled successfully");

	e2b_copy(answer, "remote", result, "remote");
	echo(answer, errand, "branch", "current");
	e2b_copy(answer, "outcome", result, "outcome");
	e2b_copy(answer, "updated", result, "updated");
	e2b_copy(answer, "remoteSaid", result, "remote_said");
	errand_answer(errand, answer, false);
}

static void tell_branches(Errand *errand, const Json *result)
{
	Json *answer = json_new(JSON_OBJECT);

	e2b_copy(answer, "branches", result, "branches");
	e2b_copy(answer, "currentBranch", result, "branch");
	warn_of_omitted(errand, result, "branches");
	errand_answer(errand, answer, false);
}

static void tell_switched(Errand *errand, _unused_ const Json *result)
{
	if (text_equal(errand_string(errand, "action"), "create"))
		errand_say(errand, "Branch \"%s\" created.", errand_string(errand, "branchName"));
	else
		errand_say(errand, "Switched to branch \"%s\".", errand_string(errand, "branchName"));
}

/* The package's description says that `create` does not switch, but it runs `git checkout -b`. */
static void branch(Errand *errand, _unused_ const Json *outcome)
{
	const char *action = errand_string(errand, "action");
	bool lists = text_equal(action, "list");
	Error error;

	if (!lists && !errand_string(errand, "branchName")) {
		error_format(&error, ERROR_USAGE, "branchName is required for \"%s\" action.", action);
		errand_fail(errand, &error);
		return;
	}
	Json *params = errand_call(errand, OPERATION_GIT_BRANCH, lists ? tell_branches : tell_switched, NULL);
	e2b_copy(params, "path", errand->arguments, "repoPath");
	json_set_string(params, "action", action);
	if (!lists)
		e2b_copy(params, "branch", errand->arguments, "branchName");
	if (text_equal(action, "create"))
		json_set_boolean(params, "switch", true);
}

/* clang-format off */

#define REPOSITORY { "repoPath", VALUE_STRING, .required = true, .help = "The repository, such as " CLONE_PATH "." }
#define REMOTE \
	{ "remote", VALUE_STRING, .help = "Default: the branch's own, or origin." }, \
	{ "branch", VALUE_STRING, .help = "Default: the current one." }

const MappedTool e2b_git_tools[] = {
	{
		"sandbox_git_clone", "Clone a repository into a sandbox. Its host must be one that the user has allowed.",
		ARGUMENTS(SANDBOX_ID,
			{ "repoUrl", VALUE_STRING, .required = true, .help = "With no password or token in it." },
			{ "path", VALUE_STRING, .help = "A new or empty directory. Default " CLONE_PATH "." },
			{ "branch", VALUE_STRING, .help = "Default: the remote's own." },
			{ "depth", VALUE_INTEGER, .maximum = INT32_MAX, .help = "How many commits. Default 1; 0 for all." }),
		.prepare = e2b_find_running, .operation = OPERATION_GIT_CLONE,
		.defaults = "{\"path\":\"" CLONE_PATH "\",\"depth\":1}",
		.passings = PASSINGS({ "repoUrl", "url" }, { "path", "path" }, { "branch", "branch" }, { "depth", "depth" }),
		.tell = tell_cloned,
	},
	{
		"sandbox_git_status", "A repository's branch, how it stands to its upstream, and its changed files.",
		ARGUMENTS(SANDBOX_ID, REPOSITORY),
		.read_only = true, .prepare = e2b_find_running, .operation = OPERATION_GIT_STATUS,
		.passings = PASSINGS({ "repoPath", "path" }), .tell = tell_status,
	},
	{
		"sandbox_git_commit", "Stage files, or every change, and commit.",
		ARGUMENTS(SANDBOX_ID, REPOSITORY,
			{ "message", VALUE_STRING, .required = true, .help = "The commit's message." },
			{ "files", VALUE_STRING, .list = true, .help = "Stage only these names, from repoPath." },
			{ "authorName", VALUE_STRING, .help = "Default: git's user.name." },
			{ "authorEmail", VALUE_STRING, .help = "Default: git's user.email." }),
		.prepare = e2b_find_running, .operation = OPERATION_GIT_COMMIT,
		.passings = PASSINGS({ "repoPath", "path" }, { "message", "message" }, { "files", "files" },
				     { "authorName", "author_name" }, { "authorEmail", "author_email" }),
		.tell = tell_committed, .excuse = retry_with_identity,
	},
	{
		"sandbox_git_push", "Push a branch, never by force. Others can then see its commits.",
		ARGUMENTS(SANDBOX_ID, REPOSITORY, REMOTE,
			{ "setUpstream", VALUE_BOOLEAN, .help = "Have the branch track the remote's. Default true." }),
		.destructive = true, .prepare = e2b_find_running, .operation = OPERATION_GIT_PUSH,
		.defaults = "{\"set_upstream\":true}",
		.passings = PASSINGS({ "repoPath", "path" }, { "remote", "remote" }, { "branch", "branch" },
				     { "setUpstream", "set_upstream" }),
		.tell = tell_exchanged,
	},
	{
		"sandbox_git_branch", "List the local branches, create one and switch to it, or switch to one.",
		ARGUMENTS(SANDBOX_ID, REPOSITORY,
			{ "action", VALUE_STRING, .required = true, .choices = CHOICES("list", "create", "checkout") },
			{ "branchName", VALUE_STRING, .help = "For create and checkout." }),
		.prepare = e2b_find_running, .perform = branch,
	},
	{
		"sandbox_git_pull", "Fetch and merge. After a conflict, fix the marked lines and commit.",
		ARGUMENTS(SANDBOX_ID, REPOSITORY, REMOTE),
		.destructive = true, .prepare = e2b_find_running, .operation = OPERATION_GIT_PULL,
		.passings = PASSINGS({ "repoPath", "path" }, { "remote", "remote" }, { "branch", "branch" }),
		.tell = tell_exchanged, .excuse = retry_with_identity,
	},
	{
		"sandbox_git_init", "Make an empty repository, and its directory if need be.",
		ARGUMENTS(SANDBOX_ID, { "path", VALUE_STRING, .required = true, .help = "Its directory." }),
		.prepare = e2b_find_running, .operation = OPERATION_GIT_INIT,
		.passings = PASSINGS({ "path", "path" }), .tell = tell_initialized,
	},
	END,
};
