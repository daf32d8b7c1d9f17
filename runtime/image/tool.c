#include "runtime/image/tool.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "runtime/child.h"
#include "src/base/file.h"
#include "src/base/text.h"

#define WATCH_EVERY_MS 200
#define OUTPUT_MAX (16 * MIB)

typedef struct Start {
	const Tool *tool;
	pid_t parent;
	int output;
	int errnum;
} Start;

static int arrange_descriptors(const Start *start)
{
	int input = start->tool->input ? start->tool->input : open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (input < 0 || dup2(input, STDIN_FILENO) < 0 || dup2(start->output, STDOUT_FILENO) < 0 ||
	    (start->tool->joins_stderr && dup2(start->output, STDERR_FILENO) < 0) ||
	    dup2(start->tool->passed, TOOL_PASSED_FD) < 0 || fcntl(TOOL_PASSED_FD, F_SETFD, 0) < 0)
		return -1;
	return close_range(TOOL_PASSED_FD + 1, ~0U, 0);
}

static int become_tool(void *argument)
{
	Start *start = argument;
	const Tool *tool = start->tool;
	char *const no_variables[] = { NULL };
	sigset_t none;

	sigemptyset(&none);
	/* The signal comes when the thread that started it ends, and that thread waits for it. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0UL, 0UL, 0UL) == 0 && getppid() == start->parent && setsid() >= 0 &&
	    arrange_descriptors(start) == 0 && chdir(tool->directory) == 0 &&
	    sigprocmask(SIG_SETMASK, &none, NULL) == 0)
		execve(tool->argv->items[0], tool->argv->items,
		       tool->environment && tool->environment->items ? tool->environment->items : no_variables);
	start->errnum = errno;
	return EXIT_FAILURE;
}

/* Until the program has ended and its output is read. What it started may keep the pipe open for longer. */
static int follow(const Tool *tool, int pipe, int pidfd, Buffer *output, Error *error)
{
	struct pollfd events[] = { { .fd = pipe, .events = POLLIN }, { .fd = pidfd, .events = POLLIN } };
	const char *name = tool->argv->items[0];

	for (bool ended = false;; ended = events[1].revents) {
		if (TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), WATCH_EVERY_MS)) < 0)
			return error_errno(error, "cannot wait for %s", name);
		if (events[0].revents) {
			ssize_t got = TEMP_FAILURE_RETRY(read(pipe, buffer_reserve(output, 64 * KIB), 64 * KIB));

			if (got < 0)
				return error_errno(error, "cannot read from %s", name);
			buffer_commit(output, (size_t)got);
			if (got == 0)
				events[0].fd = -1;
		} else if (ended) {
			return 0;
		}
		if (output->size > OUTPUT_MAX)
			return error_set(error, ERROR_LIMIT, "%s wrote over %s", name, format_size(OUTPUT_MAX).text);
		if (tool->watch(tool->context, output, error) < 0)
			return -1;
	}
}

int tool_run(const Tool *tool, Buffer *output, Error *error)
{
	_cleanup_close_ int pidfd = -1;
	int ends[2];
	int status = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(error, "cannot make a pipe for %s", tool->argv->items[0]);
	_cleanup_close_ int reading = ends[0];
	Start start = { .tool = tool, .parent = getpid(), .output = ends[1] };
	pid_t pid = child_start(become_tool, &start, CLONE_PIDFD, &pidfd);
	close_fd(&ends[1]);
	if (start.errnum != 0)
		errno = start.errnum;
	int result = pid < 0 || start.errnum != 0 ? error_errno(error, "cannot run %s", tool->argv->items[0])
						  : follow(tool, reading, pidfd, output, error);
	if (pid > 0) {
		/* Until it is reaped, no other group can have its number. */
		kill(-pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	}
	return result < 0 ? -1 : status;
}
