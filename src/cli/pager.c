/* Feeds finished text to a pager. */
#include "src/cli/pager.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/base/text.h"
#include "src/cli/terminal.h"

#define SHELL_CHARACTERS "|&;<>()$`\\\"' \t\n*?[#~=%"

static char *choose_pager(void)
{
	static const char *const variables[] = { "EPHRUN_PAGER", "GIT_PAGER", "PAGER" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		char *pager = getenv(variables[i]);
		if (pager)
			return *pager && !text_equal(pager, "cat") ? pager : NULL;
	}
	return terminal_is_capable(STDOUT_FILENO) ? "less" : NULL;
}

static pid_t spawn_pager(char *pager, int input)
{
	_cleanup_(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	_cleanup_(strlist_clear) StringList environment = { 0 };
	char *const direct[] = { pager, NULL };
	char *const by_shell[] = { "/bin/sh", "-c", pager, NULL };
	char *const *argv = strpbrk(pager, SHELL_CHARACTERS) ? by_shell : direct;
	pid_t pid;

	for (char **variable = environ; *variable; variable++)
		strlist_add(&environment, *variable);
	/* Leave at once if it all fits, let colour through, and leave the text on the screen. */
	if (!getenv("LESS"))
		strlist_add(&environment, "LESS=FRX");
	if (!getenv("LV"))
		strlist_add(&environment, "LV=-c");
	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) != 0 ||
	    posix_spawnp(&pid, argv[0], &actions, NULL, argv, environment.items) != 0)
		return -1;
	return pid;
}

bool pager_show(const Buffer *text)
{
	char *pager = choose_pager();
	int status = 0;
	int ends[2];

	if (!pager || pipe2(ends, O_CLOEXEC) < 0)
		return false;
	_cleanup_close_ int feed = ends[1];
	pid_t pid = spawn_pager(pager, ends[0]);
	close_fd(&ends[0]);
	if (pid < 0)
		return false;

	/* Keys are the pager's now, and the user may leave it before the end: neither is a failure. */
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
	sigaction(SIGQUIT, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
	sigaction(SIGPIPE, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
	write_all(feed, text->data, text->size);
	close_fd(&feed);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return !WIFEXITED(status) ||
	       (WEXITSTATUS(status) != EXIT_NOT_FOUND && WEXITSTATUS(status) != EXIT_CANNOT_EXECUTE);
}
