#include "overlay/git/command.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "src/base/clock.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/text.h"

#define TIMEOUT_MS (2 * MINUTE_MS)
#define COMPLAINT_MAX 400

static const char *const quiet_options[] = { "--no-pager", "--no-optional-locks", "--work-tree=." };

static const char *const quiet_settings[] = {
	"core.fsmonitor=",
	"core.hooksPath=/dev/null",
	/* Or git would look through the working tree, which on the host is not the project. */
	"sparse.expectFilesOutsideOfPatterns=true",
};

static const char *const fixed_environment[] = {
	"LC_ALL=C",
	"GIT_CONFIG_NOSYSTEM=1",
	"GIT_CONFIG_GLOBAL=/dev/null",
	"GIT_TERMINAL_PROMPT=0",
	"GIT_NO_LAZY_FETCH=1",
	/* A git too old for the line above starts its fetch, and finds every transport barred. */
	"GIT_ALLOW_PROTOCOL=",
};

/* HOME is for "~/" in the repository's settings, without which git refuses them. */
static const char *const passed_variables[] = { "PATH", "HOME" };

void git_command_line(const char *git_directory, const char *const *arguments, StringList *argv)
{
	strlist_add(argv, "git");
	strlist_take(argv, xasprintf("--git-dir=%s", git_directory));
	for (size_t i = 0; i < ARRAY_SIZE(quiet_options); i++)
		strlist_add(argv, quiet_options[i]);
	for (size_t i = 0; i < ARRAY_SIZE(quiet_settings); i++) {
		strlist_add(argv, "-c");
		strlist_add(argv, quiet_settings[i]);
	}
	for (; *arguments; arguments++)
		strlist_add(argv, *arguments);
}

static void build_environment(const GitHost *host, StringList *environment)
{
	for (size_t i = 0; i < ARRAY_SIZE(fixed_environment); i++)
		strlist_add(environment, fixed_environment[i]);
	for (size_t i = 0; i < ARRAY_SIZE(passed_variables); i++) {
		const char *value = getenv(passed_variables[i]);
		if (value)
			strlist_take(environment, xasprintf("%s=%s", passed_variables[i], value));
	}
	if (host->objects)
		strlist_take(environment, xasprintf("GIT_OBJECT_DIRECTORY=%s", host->objects));
}

/* Returns 0 or an error number. Git leads a process group, so that all of it can be ended. */
static int spawn(const GitHost *host, const char *const *arguments, const int streams[3], pid_t *pid)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList environment = { 0 };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;

	git_command_line(host->git_directory, arguments, &argv);
	build_environment(host, &environment);
	if (posix_spawn_file_actions_init(&actions) != 0 || posix_spawnattr_init(&attributes) != 0)
		out_of_memory();
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
	int result =
		posix_spawn_file_actions_addchdir_np(&actions, host->work_tree ? host->work_tree : host->git_directory);
	for (int i = 0; i < 3 && result == 0; i++)
		result = streams[i] < 0 ? posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDONLY, 0)
					: posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	if (result == 0)
		result = posix_spawnp(pid, "git", &actions, &attributes, argv.items, environment.items);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return result;
}

/* Reads both pipes to their ends. */
static int collect(int out, int err, Buffer *output, Buffer *complaint, Error *error)
{
	struct pollfd pipes[] = { { .fd = out, .events = POLLIN }, { .fd = err, .events = POLLIN } };
	Buffer *buffers[] = { output, complaint };
	int64_t deadline = monotonic_ms() + TIMEOUT_MS;

	while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
		int64_t left = deadline - monotonic_ms();
		int ready = left > 0 ? TEMP_FAILURE_RETRY(poll(pipes, ARRAY_SIZE(pipes), (int)left)) : 0;

		if (ready < 0)
			return error_errno(error, "cannot wait for git");
		if (ready == 0)
			return error_set(error, ERROR_FAILED, "git took over %s", format_duration(TIMEOUT_MS).text);
		for (size_t i = 0; i < ARRAY_SIZE(pipes); i++) {
			if (!pipes[i].revents)
				continue;
			ssize_t got =
				TEMP_FAILURE_RETRY(read(pipes[i].fd, buffer_reserve(buffers[i], 64 * KIB), 64 * KIB));
			if (got < 0)
				return error_errno(error, "cannot read from git");
			buffer_commit(buffers[i], (size_t)got);
			if (got == 0)
				pipes[i].fd = -1;
		}
		buffer_truncate(complaint, MIN(complaint->size, COMPLAINT_MAX));
		if (output->size > GIT_OUTPUT_MAX)
			return error_set(error, ERROR_LIMIT, "git wrote over %s", format_size(GIT_OUTPUT_MAX).text);
	}
	return 0;
}

static int open_pipe(int *reading, int *writing)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*reading = ends[0];
	*writing = ends[1];
	return 0;
}

static void describe_exit(const GitHost *host, const char *verb, int code, Buffer *complaint, Error *error)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };

	buffer_truncate(complaint, strcspn(buffer_text(complaint), "\n"));
	text_append_escaped(&shown, buffer_text(complaint));
	error_format(error, ERROR_FAILED, "'git %s' ended with status %d on %s%s%s", verb, code, host->shown,
		     shown.size ? ": " : "", buffer_text(&shown));
	error_format_hint(error, "run 'git status' there, and repair what it reports");
}

int git_command_status(const GitHost *host, const char *const *arguments, int input, Buffer *output, Error *error)
{
	_cleanup_(buffer_clear) Buffer complaint = { 0 };
	_cleanup_(buffer_clear) Buffer unwanted = { 0 };
	_cleanup_close_ int out = -1;
	_cleanup_close_ int err = -1;
	_cleanup_close_ int child_out = -1;
	_cleanup_close_ int child_err = -1;
	pid_t pid = 0;
	int status;

	if (open_pipe(&out, &child_out) < 0 || open_pipe(&err, &child_err) < 0)
		return error_errno(error, "cannot make a pipe for git");
	int refusal = spawn(host, arguments, (const int[]){ input, child_out, child_err }, &pid);
	if (refusal != 0) {
		error_format_errno(error, refusal, "cannot run git to read %s", host->shown);
		return refusal == ENOENT ? error_hint(error, "install git, then run 'ephrun shutdown' and try again")
					 : -1;
	}
	FAULT_POINT_OF("git.started", pid);
	close_fd(&child_out);
	close_fd(&child_err);
	int result = collect(out, err, output ? output : &unwanted, &complaint, error);
	if (result < 0)
		kill(-pid, SIGKILL);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return error_errno(error, "cannot wait for git");
	if (result < 0)
		return error_context(error, "cannot read %s", host->shown);
	if (!WIFEXITED(status))
		return error_set(error, ERROR_FAILED, "git died of signal %d on %s", WTERMSIG(status), host->shown);
	if (WEXITSTATUS(status) != 0)
		describe_exit(host, arguments[0], WEXITSTATUS(status), &complaint, error);
	return WEXITSTATUS(status);
}

int git_command(const GitHost *host, const char *const *arguments, Buffer *output, Error *error)
{
	return git_command_status(host, arguments, -1, output, error) == 0 ? 0 : -1;
}
