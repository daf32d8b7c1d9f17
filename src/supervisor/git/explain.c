#include "src/supervisor/git/explain.h"

#include "src/base/text.h"

#define QUOTED_MAX 600
#define REMOTE_WORDS_MAX (4 * KIB)
#define NOT_FOUND_BY_SHELL 127

#define LOGIN_CURE                                                                                              \
	"check the URL; for a private repository, store a token with 'ephrun secret set' and give the session " \
	"--repository, or hand git one with --secret and --login"

typedef struct Cause {
	const char *signs[5];
	ErrorCode code;
	const char *message; /* NULL to quote git */
	const char *hint;
	bool unless_blocked; /* which would look the same */
} Cause;

/* The first that has a sign in the output. A name or a hook can mimic one, which costs only a wrong hint. */
static const Cause causes[] = {
	{ { "Please tell me who you are", "empty ident name" },
	  ERROR_SETTINGS,
	  "git does not know who you are",
	  .hint = "pass --author-name and --author-email, or set user.name and user.email in git's settings" },
	{ { "cannot change to '" }, ERROR_NOT_FOUND, .hint = "give the path of a repository in the session" },
	{ { "fatal: not a git repository" },
	  ERROR_NOT_FOUND,
	  "that is not in a git repository",
	  .hint = "give a repository's path, or make one with 'ephrun git clone' or 'ephrun git init'" },
	{ { "already exists and is not an empty directory" },
	  ERROR_EXISTS,
	  .hint = "choose another directory, or update that one with 'ephrun git pull'" },
	{ { "a branch named '", "A branch named '" }, ERROR_EXISTS, .hint = "check it out, or choose another name" },
	{ { "[rejected]" },
	  ERROR_CONFLICT,
	  "the push was rejected, since the remote's branch has commits that this one lacks",
	  .hint = "merge them with 'ephrun git pull', and push again" },
	{ { "[remote rejected]" }, ERROR_FORBIDDEN, .hint = "do as the server says, or push a branch of another name" },
	{ { "would be overwritten by" }, ERROR_CONFLICT, .hint = "commit those files first, or move them away" },
	{ { "unmerged files", "MERGE_HEAD exists", "resolve your current index" },
	  ERROR_CONFLICT,
	  "a merge is not concluded",
	  .hint = "fix the marked lines and commit, or run 'git merge --abort' in the session" },
	{ { "nothing to commit", "nothing added to commit", "no changes added to commit" },
	  ERROR_FAILED,
	  "there is nothing to commit",
	  .hint = "'ephrun git status' shows what has changed" },
	{ { "are ignored by one of your .gitignore files" },
	  ERROR_USAGE,
	  .hint = "leave them out, or change .gitignore" },
	{ { "not found in upstream", "couldn't find remote ref", "no such ref was fetched" },
	  ERROR_NOT_FOUND,
	  .hint = "name a branch that the remote has" },
	{ { "invalid reference", "src refspec" },
	  ERROR_NOT_FOUND,
	  .hint = "'ephrun git branch' lists the branches; a clone with a depth has only one of the remote's" },
	{ { "not a valid object name", "Not a valid object name" },
	  ERROR_NOT_FOUND,
	  "the current branch has no commit yet",
	  .hint = "commit first" },
	{ { "did not match any file" },
	  ERROR_NOT_FOUND,
	  .hint = "name files from the repository's path, without patterns" },
	{ { "terminal prompts disabled", "Authentication failed", "returned error: 401", "returned error: 403" },
	  ERROR_FORBIDDEN,
	  .hint = LOGIN_CURE,
	  .unless_blocked = true },
	{ { "Permission denied (", "Host key verification failed" },
	  ERROR_FORBIDDEN,
	  .hint = "give the session --ssh-agent, which brings your known hosts too, or use an https URL" },
	{ { "does not appear to be a git repository", "' does not exist" },
	  ERROR_NOT_FOUND,
	  .hint = "give a URL, or add the remote with 'git remote add' in the session" },
	{ { "fatal: repository '" }, ERROR_NOT_FOUND, .hint = LOGIN_CURE },
	{ { "Could not resolve", "Failed to connect", "unable to connect", "connect to host" },
	  ERROR_FAILED,
	  .hint = "check the URL, and that the session may reach it: --allow HOST, or for your own localhost "
		  "--host-port PORT",
	  .unless_blocked = true },
	{ { ".lock': File exists" },
	  ERROR_BUSY,
	  .hint = "wait for the other git in the session, or if there is none, remove that file" },
	{ { "No space left on device" }, ERROR_NO_SPACE, .hint = "free some space, or clone with a depth" },
};

static const Cause *find_cause(const Buffer *output)
{
	for (const Cause *cause = causes; cause < causes + ARRAY_SIZE(causes); cause++)
		for (const char *const *sign = cause->signs; *sign; sign++)
			if (memmem(buffer_text(output), output->size, *sign, strlen(*sign)))
				return cause;
	return NULL;
}

/* Those of the last @most bytes, trimmed, and none that is empty. */
static void split_lines(const Buffer *text, size_t most, StringList *lines)
{
	_cleanup_free_ char *copy = xstrdup(buffer_text(text) + text->size - MIN(text->size, most));

	for (char *rest = copy, *line; (line = strsep(&rest, "\r\n"));) {
		line += strspn(line, " \t");
		size_t length = strlen(line);
		while (length > 0 && line[length - 1] == ' ')
			length--;
		if (length > 0)
			strlist_take(lines, xstrndup(line, length));
	}
}

/* The end of what git said, on one line. Its hints name commands that the caller may not have. */
static char *quote(const Git *git)
{
	_cleanup_(strlist_clear) StringList lines = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };

	split_lines(&git->log.output, REMOTE_WORDS_MAX, &lines);
	ARRAY_FOREACH(line, &lines) {
		for (char *tab = *line; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		if (text_after(*line, "hint:") || text_equal(*line, "Done") || text_equal(*line, "remote:"))
			continue;
		buffer_append_text(&text, text.size > 0 ? "; " : "");
		text_append_escaped(&text, text_after(*line, "fatal: ") ?: text_after(*line, "error: ") ?: *line);
	}
	if (text.size == 0)
		return xasprintf("git ended with status %d", (int)json_get_integer(git->outcome, "exit_code"));
	size_t start = utf8_cut_after(text.data, text.size - MIN(text.size, QUOTED_MAX));
	return xasprintf("%s%s", start > 0 ? "..." : "", text.data + start);
}

static int explain_blocked(const Git *git, const Json *blocked, Error *error)
{
	const Json *last = json_at(blocked, json_count(blocked) - 1);
	Request *request = git->request;

	json_free(TAKE(request->details, json_new(JSON_OBJECT)));
	json_set(request->details, "blocked", json_copy(blocked));
	error_set(error, ERROR_FORBIDDEN, "the session may not reach %s",
		  json_get_string(last, "message") ?: "that server");
	return error_hint(error, "the user can run '%s', or start sessions with --allow %s",
			  json_get_string(last, "hint") ?: "ephrun allow", json_get_string(last, "rule") ?: "HOST");
}

int git_explain(const Git *git, Error *error)
{
	const Json *blocked = json_get(git->outcome, "blocked");
	const Json *limit = json_at(json_get(git->outcome, "limits_hit"), 0);
	const Cause *cause = find_cause(&git->log.output);

	if (json_get_boolean(git->outcome, "timed_out")) {
		error_set(error, ERROR_LIMIT, "git did not finish within %s", format_duration(git->timeout_ms).text);
		return error_hint(error, "give it longer with --timeout; 'ephrun logs %s' shows how far it got",
				  json_get_string(git->outcome, "id"));
	}
	if (limit) {
		error_set(error, ERROR_LIMIT, "the session ran into its limit on %s while git ran", limit->string);
		return error_hint(error, "raise it with 'ephrun limit %s'", git->session->name);
	}
	/* It may be another of the session's processes that was blocked. */
	if (json_count(blocked) > 0 && (!cause || cause->unless_blocked))
		return explain_blocked(git, blocked, error);
	if (json_get_integer(git->outcome, "exit_code") == NOT_FOUND_BY_SHELL) {
		error_set(error, ERROR_UNSUPPORTED, "the session has no git on its PATH");
		return error_hint(error, "install git on the host, or if the session runs on an image, in that");
	}
	_cleanup_free_ char *words = quote(git);
	if (!cause) {
		error_set(error, ERROR_FAILED, "%s", words);
		return error_hint(error, "'ephrun logs %s' has all that git said", json_get_string(git->outcome, "id"));
	}
	error_set(error, cause->code, "%s", cause->message ?: words);
	return error_hint(error, "%s", cause->hint);
}

char *git_remote_words(const Git *git)
{
	_cleanup_(strlist_clear) StringList lines = { 0 };
	_cleanup_(strlist_clear) StringList said = { 0 };

	split_lines(&git->log.standard_error, REMOTE_WORDS_MAX, &lines);
	ARRAY_FOREACH(line, &lines)
		if (text_after(*line, "remote: "))
			strlist_add(&said, text_after(*line, "remote: "));
	return said.count > 0 ? strlist_join(&said, "\n") : NULL;
}
