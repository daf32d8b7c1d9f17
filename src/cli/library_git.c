#include "src/cli/library_git.h"

#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define GIT(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SAID_MAX MIB

/* A hook of another repository may have set these. */
static bool names_a_repository(const char *variable)
{
	static const char *const starts[] = { "GIT_DIR=",	 "GIT_WORK_TREE=",	  "GIT_INDEX_FILE=",
					      "GIT_COMMON_DIR=", "GIT_OBJECT_DIRECTORY=", "GIT_NAMESPACE=" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_after(variable, starts[i]))
			return true;
	return false;
}

/* Gives 0 or an error number. Git asks for passwords on /dev/tty. */
static int spawn(const char *directory, const char *const *arguments, int output, pid_t *pid)
{
	_cleanup_(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList environment = { 0 };

	for (const char *const *word = GIT("git", "-C", directory, "-c", "core.hooksPath=/dev/null"); *word; word++)
		strlist_add(&argv, *word);
	for (; *arguments; arguments++)
		strlist_add(&argv, *arguments);
	strlist_add(&environment, "GIT_MERGE_AUTOEDIT=no");
	for (char **variable = environ; *variable; variable++)
		if (!names_a_repository(*variable))
			strlist_add(&environment, *variable);
	if (posix_spawn_file_actions_init(&actions) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) != 0)
		out_of_memory();
	return posix_spawnp(pid, "git", &actions, NULL, argv.items, environment.items);
}

/* Gives git's exit code, and appends all that it said to @said, if given. Unless that is 0, @error has it too. */
static int git_status(const char *directory, const char *const *arguments, Buffer *said, Error *error)
{
	_cleanup_(buffer_clear) Buffer own = { 0 };
	_cleanup_close_ int output = memfd_create("git", MFD_CLOEXEC);
	Buffer *text = said ?: &own;
	pid_t pid = 0;
	int status;

	if (output < 0 || (errno = spawn(directory, arguments, output, &pid)) != 0 ||
	    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return error_errno(error, "cannot run git");
	if (lseek(output, 0, SEEK_SET) == 0)
		read_all(output, SAID_MAX, text);
	while (text->size > 0 && text->data[text->size - 1] == '\n')
		buffer_truncate(text, text->size - 1);
	if (status == 0)
		return 0;
	for (size_t i = 0; i < text->size; i++)
		if (text->data[i] == '\n')
			text->data[i] = ' ';
	error_set(error, ERROR_FAILED, "git failed: %.700s", buffer_text(text));
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static int git(const char *directory, const char *const *arguments, Error *error)
{
	return git_status(directory, arguments, NULL, error) == 0 ? 0 : -1;
}

/* A user who has not told git a name can still have a library. */
static int git_as_author(const char *library, const char *const *arguments, Error *error)
{
	_cleanup_(strlist_clear) StringList words = { 0 };

	if (git(library, GIT("var", "GIT_AUTHOR_IDENT"), error) < 0)
		for (const char *const *word = GIT("-c", "user.name=ephrun", "-c", "user.email=ephrun@localhost");
		     *word; word++)
			strlist_add(&words, *word);
	for (; *arguments; arguments++)
		strlist_add(&words, *arguments);
	return git(library, (const char *const *)words.items, error);
}

static bool exists(const char *library)
{
	_cleanup_free_ char *directory = path_join(library, ".git");

	return access(directory, F_OK) == 0;
}

int library_git_create(const char *library, const char *url, Error *error)
{
	_cleanup_free_ char *parent = path_parent(library);

	if (exists(library)) {
		error_set(error, ERROR_EXISTS, "there is a library in %s already", library);
		return error_hint(error, "'ephrun library sync' brings it up to date");
	}
	if (make_directories(AT_FDCWD, url ? parent : library, 0700) < 0)
		return error_errno(error, "cannot make %s", library);
	if (url)
		return git(".", GIT("clone", "--quiet", "--origin=origin", "--", url, library), error);
	if (git(library, GIT("init", "--quiet"), error) < 0 || git(library, GIT("add", "--all"), error) < 0)
		return -1;
	return git_as_author(library, GIT("commit", "--quiet", "--allow-empty", "-m", "Begin the library"), error);
}

int library_git_lock(const char *library, Error *error)
{
	if (!exists(library)) {
		error_set(error, ERROR_NOT_FOUND, "there is no library in %s", library);
		return error_hint(error, "make or clone one with 'ephrun library init [URL]'");
	}
	_cleanup_close_ int fd = open(library, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || flock(fd, LOCK_EX) < 0)
		return error_errno(error, "cannot lock %s", library);
	/* A commit would take the conflict's markers for its resolution. */
	if (git(library, GIT("rev-parse", "--quiet", "--verify", "MERGE_HEAD"), error) < 0 &&
	    git_status(library, GIT("symbolic-ref", "--quiet", "HEAD"), NULL, error) != 1)
		return TAKE_FD(fd);
	error_set(error, ERROR_BUSY, "the library in %s is in the middle of a merge, or on no branch", library);
	return error_hint(error, "run 'git status' there, and finish or take back what it tells of");
}

int library_git_commit(const char *library, const char *path, const char *message, Error *error)
{
	const char *where = path ?: ".";

	if (git(library, path ? GIT("add", "--all", "--force", "--", path) : GIT("add", "--all"), error) < 0)
		return -1;
	int changed = git_status(library, GIT("diff", "--cached", "--quiet", "--", where), NULL, error);
	if (changed != 1)
		return changed == 0 ? 0 : -1;
	return git_as_author(library, GIT("commit", "--quiet", "-m", message, "--", where), error);
}

/* It never rebases: missions read from the commits that they began with. */
static int merge(const char *library, const char *theirs, Error *error)
{
	_cleanup_(buffer_clear) Buffer paths = { 0 };
	Error ignored;

	if (git_as_author(library, GIT("merge", "--quiet", "--ff", "--allow-unrelated-histories", theirs), error) == 0)
		return 0;
	git_status(library, GIT("diff", "--name-only", "--diff-filter=U"), &paths, &ignored);
	git(library, GIT("merge", "--abort"), &ignored);
	if (paths.size == 0)
		return -1;
	error_set(error, ERROR_CONFLICT, "the library and its origin have both changed %.*s%s",
		  (int)strcspn(paths.data, "\n"), paths.data, strchr(paths.data, '\n') ? " and more" : "");
	return error_hint(error, "run 'git merge %s' in %s, settle that, and sync again", theirs, library);
}

int library_git_sync(const char *library, bool push, Error *error)
{
	_cleanup_(buffer_clear) Buffer branch = { 0 };

	if (library_git_commit(library, NULL, "Edit the library", error) < 0)
		return -1;
	if (git(library, GIT("config", "--get", "remote.origin.url"), error) < 0)
		return 0;
	if (git_status(library, GIT("symbolic-ref", "--short", "HEAD"), &branch, error) != 0)
		return -1;
	_cleanup_free_ char *theirs = xasprintf("refs/remotes/origin/%s", buffer_text(&branch));
	if (git(library, GIT("fetch", "--quiet", "origin"), error) < 0 ||
	    (git(library, GIT("rev-parse", "--quiet", "--verify", theirs), error) == 0 &&
	     merge(library, theirs, error) < 0))
		return -1;
	/* With nothing of its own, a library that the user may only read is in step too. */
	if (!push || git(library, GIT("rev-parse", "--quiet", "--verify", "HEAD"), error) < 0 ||
	    git(library, GIT("merge-base", "--is-ancestor", "HEAD", theirs), error) == 0)
		return 0;
	if (git(library, GIT("push", "--quiet", "origin", "HEAD"), error) < 0)
		return error_hint(error, "the library has all of its origin's commits; --no-push stops at that");
	return 0;
}
