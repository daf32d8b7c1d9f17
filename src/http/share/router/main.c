/*
 * ephrun-share: routes the requests for shared URLs. It reads strangers' bytes, so it can open no file and no socket:
 * all that it reaches are the ports whose inlets it was given. It outlives the supervisor, and ends with its last
 * share.
 */
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "netns/capabilities.h"
#include "src/base/file.h"
#include "src/http/share/protocol.h"
#include "src/http/share/router/visit.h"

#define EXIT_USAGE 2

/* clang-format off */

/* Others fail with ENOSYS. */
static const char *const allowed_calls[] = {
	"write", "writev", "close", "accept4", "shutdown", "getpeername", "setsockopt", "send", "sendto", "sendmsg", "recv",
	"recvfrom", "recvmsg", "epoll_ctl", "epoll_wait", "epoll_pwait", "futex", "clock_gettime", "clock_gettime64",
	"restart_syscall", "brk", "mmap", "mmap2", "munmap", "mremap", "madvise", "sigaltstack", "rt_sigprocmask",
	"rt_sigreturn", "getpid", "gettid", "getrandom", "exit", "exit_group",
};

/* These, only with such a second argument. A datagram socket could be sent anywhere. */
static const struct {
	int call;
	scmp_datum_t value;
} narrow_calls[] = {
	{ SCMP_SYS(socketpair), SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK },
	{ SCMP_SYS(fcntl), F_DUPFD_CLOEXEC }, { SCMP_SYS(fcntl64), F_DUPFD_CLOEXEC },
};

/* clang-format on */

static int filter_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int result = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(allowed_calls) && result == 0; i++) {
		int call = seccomp_syscall_resolve_name(allowed_calls[i]);

		if (call != __NR_SCMP_ERROR)
			result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(narrow_calls) && result == 0; i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, narrow_calls[i].call, 1,
					  SCMP_A1(SCMP_CMP_EQ, narrow_calls[i].value, 0));
	if (result == 0)
		result = seccomp_load(filter);
	seccomp_release(filter);
	errno = -result;
	return result < 0 ? -1 : 0;
}

/* Returns in a process that is nobody's child. Its parent waits until it is confined, to pass a failure on. */
static int leave_supervisor(int *ready)
{
	_cleanup_close_ int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t none;
	int ends[2];
	char byte;

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 || chdir("/") < 0 ||
	    setsid() < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_IGN);
	pid_t child = fork();
	close(ends[child > 0]);
	if (child > 0)
		_exit(read(ends[0], &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
	*ready = ends[1];
	return child;
}

static int start(Error *error)
{
	_cleanup_close_ int ready = -1;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) < 0 ||
	    leave_supervisor(&ready) < 0 || loop_open() < 0)
		return error_errno(error, "cannot start");
	if (drop_capabilities() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) < 0 || filter_calls() < 0)
		return error_errno(error, "cannot give up its privileges");
	sites_start();
	visits_start(limit.rlim_max);
	return write_all(ready, "", 1) < 0 ? error_errno(error, "cannot start") : 0;
}

int main(void)
{
	int type = 0;
	Error error;

	if (getsockopt(ROUTER_FD_CONTROL, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) < 0 ||
	    type != SOCK_SEQPACKET) {
		fputs(ROUTER_PROGRAM " is started by ephrun's supervisor; see 'ephrun share --help'\n", stderr);
		return EXIT_USAGE;
	}
	if (start(&error) < 0) {
		fprintf(stderr, ROUTER_PROGRAM ": %s\n", error.message);
		_exit(EXIT_FAILURE);
	}
	loop_run();
}
