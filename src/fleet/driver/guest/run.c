/* Runs one command in the guest, and stays until the last of its processes has ended or its stand-in has. */
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>

#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/fleet/driver/guest/guest.h"
#include "src/fleet/driver/guest/transfer.h"
#include "src/fleet/driver/wire/order.h"
#include "src/fleet/driver/wire/strays.h"

/* A pipe holds no more, so what comes after it is from a process that the command left. */
#define DRAIN_MAX (MIB / FRAME_CHUNK + 1)
#define TERMINAL_READ 1024
#define CGROUPS GUEST_STATE "/cgroups"
#define COMMANDS CGROUPS "/ephrun-commands"

typedef struct Run {
	Channel *channel;
	Order order;
	pid_t pid; /* 0 once it has ended */
	int children;
	int input;
	int output[2];
	Buffer unread;
} Run;

static void run_clear(Run *run)
{
	strays_end_descendants();
	order_clear(&run->order);
	buffer_clear(&run->unread);
}

static int open_pipe(int *ours, int *theirs, bool we_read)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*ours = ends[!we_read];
	*theirs = ends[we_read];
	return fcntl(*ours, F_SETFL, O_NONBLOCK);
}

static void resize(const Run *run, uint32_t rows, uint32_t columns)
{
	ioctl(run->output[0], TIOCSWINSZ, &(struct winsize){ .ws_row = (uint16_t)rows, .ws_col = (uint16_t)columns });
}

static int open_terminal(Run *run, int streams[3])
{
	struct termios modes;

	run->output[0] = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	if (run->output[0] < 0 || unlockpt(run->output[0]) < 0 ||
	    (run->input = fcntl(run->output[0], F_DUPFD_CLOEXEC, 0)) < 0 ||
	    (streams[0] = ioctl(run->input, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
	    tcgetattr(streams[0], &modes) < 0)
		return -1;
	resize(run, run->order.rows, run->order.columns);
	modes.c_iflag |= IUTF8;
	streams[1] = fcntl(streams[0], F_DUPFD_CLOEXEC, 0);
	return tcsetattr(streams[0], TCSANOW, &modes);
}

static int open_streams(Run *run, int streams[3])
{
	if (run->order.terminal ? open_terminal(run, streams) < 0
				: open_pipe(&run->input, &streams[0], false) < 0 ||
					  open_pipe(&run->output[0], &streams[1], true) < 0)
		return -1;
	return run->order.merges_output ? (streams[2] = fcntl(streams[1], F_DUPFD_CLOEXEC, 0))
					: open_pipe(&run->output[1], &streams[2], true);
}

static int write_text(const char *path, const char *text)
{
	_cleanup_close_ int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

/* RLIMIT_NPROC does not bind root, which gets a cgroup. */
static int limit_processes(const GuestPlan *plan)
{
	_cleanup_free_ char *number = xasprintf("%u", plan->pids);

	if (geteuid() != 0 || guest_switches_user(plan))
		return setrlimit(RLIMIT_NPROC, &(struct rlimit){ plan->pids, plan->pids });
	mkdir(CGROUPS, 0700);
	if ((mount("cgroups", CGROUPS, "cgroup2", 0, NULL) < 0 && errno != EBUSY) ||
	    write_text(CGROUPS "/cgroup.subtree_control", "+pids") < 0 ||
	    (mkdir(COMMANDS, 0700) < 0 && errno != EEXIST) || write_text(COMMANDS "/pids.max", number) < 0)
		return -1;
	return write_text(COMMANDS "/cgroup.procs", "0");
}

static int become_user(const GuestPlan *plan)
{
	if (plan->pids && limit_processes(plan) < 0)
		return -1;
	if (!guest_switches_user(plan))
		return 0;
	/* For /dev/stdout and its like. */
	for (int i = 0; i < 3; i++)
		if (fchown(i, plan->user, plan->group) < 0)
			return -1;
	return setgroups(0, NULL) < 0 || setgid(plan->group) < 0 ? -1 : setuid(plan->user);
}

_Noreturn static void become_command(const Order *order, const GuestPlan *plan, const int streams[3])
{
	const char *program = order->argv.items[0];
	sigset_t none;

	for (int i = 0; i < 3; i++)
		dup2(streams[i], i);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	umask(order->umask);
	if (setsid() < 0 || (order->terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0) || become_user(plan) < 0) {
		perror("ephrun: cannot prepare the command in the guest");
		_exit(EXIT_EPHRUN_FAILED);
	}
	if (*order->directory && chdir(order->directory) < 0) {
		fprintf(stderr, "ephrun: cannot enter %s in the session: %s\n", order->directory, strerror(errno));
		_exit(EXIT_EPHRUN_FAILED);
	}
	environ = order->environment.items;
	execvp(program, order->argv.items);
	const int errnum = errno;
	if (errnum == ENOENT && !strchr(program, '/'))
		fprintf(stderr, "ephrun: %s: command not found in the guest\n", program);
	else
		fprintf(stderr, "ephrun: cannot run %s: %s\n", program, strerror(errnum));
	_exit(errnum == ENOENT || errnum == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

static int start(Run *run, const GuestPlan *plan, Error *error)
{
	int streams[] = { -1, -1, -1 };
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	if (sigprocmask(SIG_BLOCK, &child, NULL) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL) < 0 ||
	    (run->children = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 || open_streams(run, streams) < 0 ||
	    (run->pid = fork()) < 0)
		return error_errno(error, "cannot start a process in the guest");
	if (run->pid == 0)
		become_command(&run->order, plan, streams);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		close_fd(&streams[i]);
	return 0;
}

/* 1 if there was any. */
static int pass_output(Run *run, size_t index, Error *error)
{
	char data[FRAME_CHUNK];
	ssize_t got = run->output[index] < 0 ? 0 : read(run->output[index], data, sizeof(data));

	if (got > 0)
		return channel_send(run->channel, index ? FRAME_STDERR : FRAME_STDOUT, data, (size_t)got, error) ?: 1;
	if (got == 0 || errno != EAGAIN)
		close_fd(&run->output[index]);
	return 0;
}

static int drain(Run *run, Error *error)
{
	const size_t reads = run->order.terminal ? MIB / TERMINAL_READ : DRAIN_MAX;

	for (size_t index = 0; index < ARRAY_SIZE(run->output); index++) {
		int passed = 1;

		for (size_t i = 0; i < reads && passed > 0; i++)
			passed = pass_output(run, index, error);
		if (passed < 0)
			return -1;
	}
	return 0;
}

/* Input that nobody takes is never acknowledged, so no more comes. */
static int pass_input(Run *run, Error *error)
{
	ssize_t wrote = write(run->input, run->unread.data, run->unread.size);

	if (wrote < 0 && errno != EAGAIN)
		close_fd(&run->input);
	buffer_consume(&run->unread, (size_t)MAX(wrote, 0));
	return run->unread.size == 0 ? channel_send(run->channel, FRAME_INPUT_TAKEN, NULL, 0, error) : 0;
}

static void take_frame(Run *run, Frame *frame)
{
	if (frame->type == FRAME_INPUT) {
		buffer_append(&run->unread, frame->payload.data, frame->payload.size);
		if (frame->payload.size == 0)
			close_fd(&run->input);
		return;
	}
	uint32_t number = reader_u32(&frame->payload);
	if (frame->type == FRAME_RESIZE)
		resize(run, number, reader_u32(&frame->payload));
	else if (frame->type == FRAME_OUTPUT_CLOSED)
		close_fd(&run->output[number == STDERR_FILENO]);
	else if (frame->type == FRAME_SIGNAL && run->pid == 0)
		strays_signal_descendants((int)number);
	else if (frame->type == FRAME_SIGNAL && kill(-run->pid, (int)number) < 0)
		kill(run->pid, (int)number);
}

/* 1 once no process is left. */
static int reap(Run *run, Error *error)
{
	struct signalfd_siginfo ignored;
	bool ended = false;
	int status = 0;
	pid_t pid;

	while (read(run->children, &ignored, sizeof(ignored)) > 0)
		continue;
	for (int any; (pid = waitpid(-1, &any, WNOHANG)) > 0;) {
		if (pid != run->pid)
			continue;
		ended = true;
		status = any;
		run->pid = 0;
	}
	if ((ended || pid < 0) && drain(run, error) < 0)
		return -1;
	const uint32_t number = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0;
	const uint32_t exit[] = { number ? EXIT_SIGNAL_BASE + number : WEXITSTATUS(status), number, pid == 0 };
	if (ended && channel_send_numbers(run->channel, FRAME_EXIT, exit, ARRAY_SIZE(exit), error) < 0)
		return -1;
	if (ended)
		close_fd(&run->input);
	return pid < 0;
}

static int turn(Run *run, Error *error)
{
	Frame frame;

	while (channel_next(run->channel, &frame, error) > 0)
		take_frame(run, &frame);
	struct pollfd events[] = {
		{ .fd = run->output[0], .events = POLLIN },
		{ .fd = run->output[1], .events = POLLIN },
		{ .fd = run->unread.size ? run->input : -1, .events = POLLOUT },
		{ .fd = run->channel->fd, .events = POLLIN },
		{ .fd = run->children, .events = POLLIN },
	};
	if (TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1)) < 0)
		return error_errno(error, "cannot wait for the command");
	if ((events[0].revents && pass_output(run, 0, error) < 0) ||
	    (events[1].revents && pass_output(run, 1, error) < 0) ||
	    (events[2].revents && pass_input(run, error) < 0) ||
	    (events[3].revents && channel_fill(run->channel, error) < 0))
		return -1;
	return events[4].revents ? reap(run, error) : 0;
}

int guest_run(Channel *channel, Reader order, const GuestPlan *plan, Error *error)
{
	_cleanup_(run_clear) Run run = { .channel = channel, .input = -1, .output = { -1, -1 } };
	int result = 0;

	if (!order_get(&order, &run.order))
		return error_set(error, ERROR_FAILED, "the command is malformed");
	if (start(&run, plan, error) < 0)
		return -1;
	while (result == 0)
		result = turn(&run, error);
	return MIN(result, 0);
}
