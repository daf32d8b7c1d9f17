/* The git operations. */
#include "src/base/text.h"
#include "src/supervisor/git/explain.h"
#include "src/supervisor/git/porcelain.h"
#include "src/supervisor/git/words.h"
#include "src/supervisor/operations.h"

/* The kernel takes 128 KiB in one argument. */
#define MESSAGE_MAX (100 * KIB)
#define FILE_NAMES_MAX (100 * KIB)

#define _cleanup_git_ _cleanup_(git_clear)
/* A command in the call's repository. */
#define IN(git, ...) WORDS("-C", (git)->path, __VA_ARGS__)

/* An empty one counts as left out. */
static const char *given(const Request *request, const char *name)
{
	const char *text = json_get_string(request->params, name);

	return text && *text ? text : NULL;
}

static int open_repository(Git *git, Request *request, bool remote, Error *error)
{
	if (git_check_branch(given(request, "branch"), error) < 0 ||
	    git_check_remote(given(request, "remote"), error) < 0)
		return -1;
	return git_open(git, request, json_get_string(request->params, "path"), remote, error);
}

static int check_whole(const Git *git, Error *error)
{
	if (git->log.dropped == 0)
		return 0;
	error_set(error, ERROR_LIMIT, "git's answer is longer than %s", format_size(RUNTIME_LOG_MAX).text);
	return error_hint(error, "run git in the session, on a part of the repository");
}

/* The arguments override what the repository's settings would hide or add. */
static Json *read_status(Git *git, bool with_files, Error *error)
{
	if (git_run(git,
		    IN(git, "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-z",
		       with_files ? "--untracked-files=normal" : "--untracked-files=no", "--",
		       with_files ? NULL : ".git"),
		    NULL, error) < 0 ||
	    check_whole(git, error) < 0)
		return NULL;
	Json *status = porcelain_status(&git->log.standard_output);
	if (status)
		return status;
	error_set(error, ERROR_FAILED, "what git printed is no status");
	error_hint(error, "the session needs git 2.15 or later; 'ephrun logs %s' shows the output",
		   json_get_string(git->outcome, "id"));
	return NULL;
}

static int tell_head(Git *git, Error *error)
{
	static const char *const members[] = { "branch", "commit" };
	_cleanup_json_ Json *status = read_status(git, false, error);

	if (!status)
		return -1;
	json_set_string(git->request->result, "path", git->path);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		if (json_get(status, members[i]))
			json_set(git->request->result, members[i], json_detach(status, members[i]));
	return 0;
}

static int op_clone(Request *request, Error *error)
{
	_cleanup_git_ Git git = { 0 };
	_cleanup_(strlist_clear) StringList words = { 0 };
	const char *url = json_get_string(request->params, "url");
	const char *branch = given(request, "branch");
	int64_t depth = json_get_integer(request->params, "depth");
	_cleanup_free_ char *path = given(request, "path") ? xstrdup(given(request, "path")) : git_clone_name(url);

	if (git_check_remote(url, error) < 0 || git_check_branch(branch, error) < 0)
		return -1;
	if (!path) {
		error_set(error, ERROR_USAGE, "the URL does not end in a name for the clone");
		return error_hint(error, "give a directory too");
	}
	if (git_open(&git, request, path, true, error) < 0)
		return -1;
	if (branch)
		strlist_take(&words, xasprintf("--branch=%s", branch));
	if (depth > 0)
		strlist_take(&words, xasprintf("--depth=%lld", (long long)depth));
	strlist_add(&words, "--");
	strlist_add(&words, url);
	strlist_add(&words, git.path);
	if (git_run(&git, WORDS("clone", "--quiet"), &words, error) < 0)
		return error_context(error, "cannot clone %.200s", url);
	return tell_head(&git, error);
}

static int op_init(Request *request, Error *error)
{
	_cleanup_git_ Git git = { 0 };
	_cleanup_(strlist_clear) StringList words = { 0 };

	if (open_repository(&git, request, false, error) < 0)
		return -1;
	if (given(request, "branch"))
		strlist_take(&words, xasprintf("--initial-branch=%s", given(request, "branch")));
	strlist_add(&words, "--");
	strlist_add(&words, git.path);
	if (git_run(&git, WORDS("init", "--quiet"), &words, error) < 0)
		return error_context(error, "cannot make a repository");
	return tell_head(&git, error);
}

static int op_git_status(Request *request, Error *error)
{
	_cleanup_git_ Git git = { 0 };

	if (open_repository(&git, request, false, error) < 0)
		return -1;
	_cleanup_json_ Json *status = read_status(&git, true, error);
	if (!status)
		return error_context(error, "cannot get git's status");
	json_set_string(request->result, "path", git.path);
	json_set_all(request->result, status);
	return 0;
}

static int op_branch(Request *request, Error *error)
{
	_cleanup_git_ Git git = { 0 };
	const char *action = given(request, "action") ?: "list";
	const char *branch = given(request, "branch");
	bool switches = json_get_boolean(request->params, "switch");

	if (!branch && !text_equal(action, "list"))
		return error_set(error, ERROR_USAGE, "%s needs a branch's name", action);
	if (switches && !text_equal(action, "create"))
		return error_set(error, ERROR_USAGE, "'switch' is only for create");
	if (open_repository(&git, request, false, error) < 0)
		return -1;
	if (text_equal(action, "create") &&
	    git_run(&git, switches ? IN(&git, "checkout", "--quiet", "-b", branch) : IN(&git, "branch", "--", branch),
		    NULL, error) < 0)
		return error_context(error, "cannot make the branch %.100s", branch);
	/* Without the last word it could be a file, whose changes would be lost. */
	if (text_equal(action, "checkout") &&
	    git_run(&git, IN(&git, "checkout", "--quiet", branch, "--"), NULL, error) < 0)
		return error_context(error, "cannot check out %.100s", branch);
	if (tell_head(&git, error) < 0 ||
	    git_run(&git, IN(&git, "for-each-ref", "--format=%(refname)", "refs/heads"), NULL, error) < 0 ||
	    check_whole(&git, error) < 0)
		return error_context(error, "cannot list the branches");
	porcelain_branches(&git.log.standard_output, request->result);
	return 0;
}

static int check_commit(const char *message, const StringList *files, Error *error)
{
	size_t size = 0;

	if (!message[strspn(message, " \t\r\n")])
		return error_set(error, ERROR_USAGE, "a commit needs a message");
	if (strlen(message) > MESSAGE_MAX)
		return error_set(error, ERROR_LIMIT, "a commit's message has at most %s",
				 format_size(MESSAGE_MAX).text);
	if (strlist_contains(files, ""))
		return error_set(error, ERROR_USAGE, "a file's name cannot be empty; name no file to stage all");
	ARRAY_FOREACH(file, files)
		size += strlen(*file) + 1;
	if (size <= FILE_NAMES_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "the files' names have more than %s together", format_size(FILE_NAMES_MAX).text);
	return error_hint(error, "name their directories");
}

static int op_commit(Request *request, Error *error)
{
	_cleanup_git_ Git git = { 0 };
	_cleanup_(strlist_clear) StringList files = { 0 };
	const char *message = json_get_string(request->params, "message");

	json_get_strings(request->params, "files", &files);
	if (check_commit(message, &files, error) < 0 || open_repository(&git, request, false, error) < 0)
		return -1;
	_cleanup_free_ char *option = xasprintf("--message=%s", message);
	if (git_run(&git, IN(&git, "--literal-pathspecs", "add", "--all", "--"), &files, error) < 0 ||
	    git_run(&git, IN(&git, "commit", "--quiet", "--cleanup=whitespace", option), NULL, error) < 0)
		return error_context(error, "cannot commit");
	return tell_head(&git, error);
}

/* What a pull or a push is between. Starts as { 0 }. */
typedef struct Ends {
	char *commit; /* HEAD's; may be NULL */
	char *branch;
	char *remote;
	bool tracks; /* that branch's upstream is on that remote */
} Ends;

static void ends_clear(Ends *ends)
{
	free(ends->commit);
	free(ends->branch);
	free(ends->remote);
}

/* What git says is checked as a caller's words are, since it becomes an argument too. */
static int find_ends(Git *git, Ends *ends, Error *error)
{
	_cleanup_json_ Json *status = read_status(git, false, error);

	if (!status)
		return -1;
	ends->commit = xstrdup_or_null(json_get_string(status, "commit"));
	ends->branch = xstrdup_or_null(given(git->request, "branch") ?: json_get_string(status, "branch"));
	if (!ends->branch) {
		error_set(error, ERROR_USAGE, "HEAD is on no branch");
		return error_hint(error, "name one, or make one and check it out with 'ephrun git branch'");
	}
	_cleanup_free_ char *key = xasprintf("branch.%s.remote", ends->branch);
	if (git_check_branch(ends->branch, error) < 0 ||
	    git_try(git, IN(git, "config", "--null", "--get", key), NULL, error) < 0)
		return -1;
	const char *own = buffer_text(&git->log.standard_output);
	/* "." is the repository itself. */
	ends->remote = xstrdup(given(git->request, "remote") ?: *own && !text_equal(own, ".") ? own : "origin");
	ends->tracks = text_equal(ends->remote, own);
	return git_check_remote(ends->remote, error);
}

/* It is no `conflict`, which would mean that nothing has changed. */
static void explain_merge(Git *git, Error *error)
{
	Error ignored;
	_cleanup_json_ Json *status = read_status(git, true, &ignored);
	int64_t count = json_get_integer(status, "conflicted");

	if (count == 0)
		return;
	json_free(TAKE(git->request->details, json_new(JSON_OBJECT)));
	Json *conflicts = json_set(git->request->details, "conflicts", json_new(JSON_ARRAY));
	JSON_FOREACH(file, json_get(status, "files")) {
		if (!text_equal(json_get_string(file, "kind"), "conflicted"))
			continue;
		bool deleted = text_equal(json_get_string(file, "index"), "D") ||
			       text_equal(json_get_string(file, "worktree"), "D");
		_cleanup_free_ char *message = xasprintf("%s: %s", json_get_string(file, "path"),
							 deleted ? "one side deleted it" : "both sides changed it");
		Json *item = json_append(conflicts, json_new(JSON_OBJECT));

		json_set_string(item, "path", json_get_string(file, "path"));
		json_set_string(item, "kind", deleted ? "modify_delete" : "content");
		json_set(item, "hunks", json_new(JSON_ARRAY));
		json_set_string(item, "message", message);
	}
	error_set(error, ERROR_FAILED, "the merge has stopped at conflicts in %lld file%s", (long long)count,
		  plural((uint64_t)count));
	error_hint(error, "fix the marked lines and commit, or run 'git merge --abort' in the session");
}

static int op_pull(Request *request, Error *error)
{
	_cleanup_git_ Git git = { 0 };
	_cleanup_(ends_clear) Ends ends = { 0 };

	if (open_repository(&git, request, true, error) < 0 || find_ends(&git, &ends, error) < 0)
		return error_context(error, "cannot pull");
	_cleanup_free_ char *ref =
		ends.tracks && !given(request, "branch") ? NULL : xasprintf("refs/heads/%s", ends.branch);
	if (git_run(&git, IN(&git, "pull", "--quiet", "--no-rebase", "--no-edit", "--", ends.remote, ref), NULL,
		    error) < 0) {
		if (strstr(buffer_text(&git.log.output), "Automatic merge failed"))
			explain_merge(&git, error);
		return error_context(error, "cannot pull from %.200s", ends.remote);
	}
	if (tell_head(&git, error) < 0)
		return -1;
	json_set_string(request->result, "remote", ends.remote);
	json_set_boolean(request->result, "updated",
			 !text_equal(ends.commit, json_get_string(request->result, "commit")));
	return 0;
}

static int op_push(Request *request, Error *error)
{
	_cleanup_git_ Git git = { 0 };
	_cleanup_(ends_clear) Ends ends = { 0 };
	_cleanup_(strlist_clear) StringList words = { 0 };

	if (open_repository(&git, request, true, error) < 0 || find_ends(&git, &ends, error) < 0)
		return error_context(error, "cannot push");
	if (json_get_boolean(request->params, "set_upstream"))
		strlist_add(&words, "--set-upstream");
	strlist_add(&words, "--");
	strlist_add(&words, ends.remote);
	strlist_take(&words, xasprintf("refs/heads/%s:refs/heads/%s", ends.branch, ends.branch));
	if (git_run(&git, IN(&git, "push", "--porcelain", "--no-follow-tags"), &words, error) < 0)
		return error_context(error, "cannot push %.100s", ends.branch);
	char flag = porcelain_push_flag(&git.log.standard_output, ends.branch);
	_cleanup_free_ char *said = git_remote_words(&git);
	json_set_string(request->result, "path", git.path);
	json_set_string(request->result, "remote", ends.remote);
	json_set_string(request->result, "branch", ends.branch);
	json_set_string(request->result, "outcome", flag == '*' ? "created" : flag == '=' ? "up_to_date" : "updated");
	if (said)
		json_set_string(request->result, "remote_said", said);
	return 0;
}

#define COMMON "workspace_session_id", "path", "timeout_ms"

const Route git_routes[OPERATION_COUNT] = {
	[OPERATION_GIT_CLONE] = { op_clone, .leaves_no_trace = true,
				  PERMIT(COMMON, "url", "branch", "depth", "logins") },
	[OPERATION_GIT_INIT] = { op_init, PERMIT(COMMON, "branch") },
	[OPERATION_GIT_STATUS] = { op_git_status, PERMIT(COMMON) },
	[OPERATION_GIT_BRANCH] = { op_branch, .leaves_no_trace = true, PERMIT(COMMON, "action", "branch", "switch") },
	[OPERATION_GIT_COMMIT] = { op_commit, .leaves_no_trace = true,
				   PERMIT(COMMON, "message", "files", "author_name", "author_email") },
	[OPERATION_GIT_PULL] = { op_pull, .leaves_no_trace = true,
				 PERMIT(COMMON, "remote", "branch", "author_name", "author_email", "logins") },
	[OPERATION_GIT_PUSH] = { op_push, .leaves_no_trace = true,
				 PERMIT(COMMON, "remote", "branch", "set_upstream", "logins") },
};
