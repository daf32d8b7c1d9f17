/*
 * ephrun-gateway: all that passes between one session's network and the host's. It sits outside the session, holds
 * sockets on both sides, outlives the supervisor and ends with the session's init.
 */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "netns/gateway/confine.h"
#include "netns/gateway/control.h"
#include "netns/gateway/loop.h"
#include "netns/gateway/protocol.h"
#include "src/base/file.h"

#define EXIT_USAGE 2

static void on_init_dead(_unused_ void *object, _unused_ uint32_t events)
{
	_exit(EXIT_SUCCESS);
}

static int prepare_process(Error *error)
{
	_cleanup_close_ int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct rlimit limit;
	sigset_t none;

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 || chdir("/") < 0 || setsid() < 0)
		return error_errno(error, "cannot leave the supervisor");
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	/* Each lookup has a thread, whose arena would stay for good. */
	mallopt(M_ARENA_MAX, 1);
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	return 0;
}

/* Returns in a process that is not the supervisor's child, and that it need not reap. */
static int start(Error *error)
{
	if (prepare_process(error) < 0 || confine_gateway(error) < 0)
		return -1;
	pid_t pid = fork();
	if (pid > 0)
		_exit(EXIT_SUCCESS);
	if (pid < 0 || loop_open() < 0)
		return error_errno(error, "cannot start");
	return 0;
}

int main(void)
{
	static Watch init;
	int type = 0;
	Error error;

	if (getsockopt(GATEWAY_FD_DOOR, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) < 0 ||
	    type != SOCK_SEQPACKET) {
		fputs(GATEWAY_PROGRAM " is started by ephrun's supervisor; see 'ephrun --help'\n", stderr);
		return EXIT_USAGE;
	}
	if (start(&error) < 0) {
		fprintf(stderr, GATEWAY_PROGRAM ": %s\n", error.message);
		_exit(EXIT_FAILURE);
	}
	watch_init(&init, GATEWAY_FD_INIT, on_init_dead, NULL);
	watch_want(&init, EPOLLIN);
	control_start();
	loop_run();
}
