#include "runtime/init/file_agent.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "runtime/cgroup.h"
#include "runtime/init/confine.h"
#include "runtime/init/file_actions.h"
#include "runtime/init/image.h"
#include "runtime/wire.h"
#include "src/base/file.h"

#define IDLE_MS 5000

/* False if there is no call to serve, or nobody to hear the answer. */
static bool serve_call(void)
{
	_cleanup_(message_clear) Message request = { 0 };
	_cleanup_(message_clear) Message reply = { .type = MESSAGE_DONE };
	_cleanup_(file_call_clear) FileCall call = { 0 };
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };
	Error error;

	if (message_receive(FILE_AGENT_SOCKET, &request) <= 0)
		return false;
	_cleanup_close_ int stream = message_take_fd(&request, 0);
	Reader reader = message_reader(&request);
	call.stream = stream;
	int result = request.type == REQUEST_FILE && wire_get_file_call(&reader, &call)
			     ? file_perform(&call, &answer, &error)
			     : error_set(&error, ERROR_UNSUPPORTED, "the session does not know this file operation");
	if (result < 0) {
		reply.type = MESSAGE_FAILED;
		wire_put_error(&reply.body, &error);
	} else {
		wire_put_file_answer(&reply.body, &answer);
	}
	return message_send(FILE_AGENT_SOCKET, &reply) == 0;
}

_Noreturn static void serve(int socket, int project)
{
	struct pollfd watch = { .fd = FILE_AGENT_SOCKET, .events = POLLIN };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	umask(022);
	if (image_enter() < 0 || fchdir(project) < 0 || dup2(socket, FILE_AGENT_SOCKET) < 0 ||
	    syscall(SYS_close_range, FILE_AGENT_SOCKET + 1, UINT_MAX, 0) < 0 || confine_drop_capabilities() < 0)
		_exit(EXIT_FAILURE);
	while (poll(&watch, 1, IDLE_MS) > 0 && serve_call())
		continue;
	/* From here on a call is refused, and goes to a new agent. One may have come just before. */
	shutdown(FILE_AGENT_SOCKET, SHUT_RD);
	serve_call();
	_exit(EXIT_SUCCESS);
}

int file_agent_replace(pid_t *agent, int project, int cgroup)
{
	int pair[2];

	if (*agent != 0)
		kill(TAKE(*agent, 0), SIGKILL);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
		return -1;
	_cleanup_close_ int ours = pair[0];
	_cleanup_close_ int theirs = pair[1];
	pid_t pid = cgroup_fork(cgroup, CGROUP_TOOLS, 0);
	if (pid < 0)
		return -1;
	if (pid == 0)
		serve(theirs, project);
	*agent = pid;
	return TAKE_FD(ours);
}

bool file_agent_claim_child(pid_t *agent, pid_t pid, int status)
{
	if (pid != *agent)
		return false;
	if (WIFSTOPPED(status))
		kill(pid, SIGCONT);
	else
		*agent = 0;
	return true;
}
