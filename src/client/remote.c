#include "src/client/remote.h"

#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "src/base/file.h"
#include "src/base/instance.h"

static bool chosen;

bool remote_choose(void)
{
	const char *url = getenv("EPHRUN_URL");

	return chosen = url && *url;
}

bool remote_is_chosen(void)
{
	return chosen;
}

/* It must not hear our terminal, since it carries the news of Ctrl-C. The token reaches it in the environment. */
static int spawn(char *program, int socket, pid_t *pid)
{
	_cleanup_(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	_cleanup_(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	sigset_t signals;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	int failure = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && !failure; fd++)
		failure = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
	if (!failure)
		failure = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	return failure ?: posix_spawn(pid, program, &actions, &attributes, (char *const[]){ program, NULL }, environ);
}

int remote_connect(Error *error)
{
	_cleanup_free_ char *program = instance_find_program("ephrun-reach", error);
	int status = 0;
	pid_t pid = -1;
	int ends[2];

	if (!program)
		return error_hint(error, "EPHRUN_URL needs an ephrun that was built with HTTP; unset it to work here");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a socket");
	_cleanup_close_ int ours = ends[0];
	_cleanup_close_ int theirs = ends[1];
	if ((errno = spawn(program, theirs, &pid)) != 0)
		return error_errno(error, "cannot run %s", program);
	/* It goes on in a child of this process. */
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (status == 0)
		return TAKE_FD(ours);
	error_set(error, ERROR_FAILED, "%s ended before it was ready", program);
	return error_hint(error, "run it by hand to see why");
}
