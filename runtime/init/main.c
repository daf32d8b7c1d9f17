/* ephrun-init: PID 1 of a session. It builds the root, gives up its power, and then runs commands and reaps. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "runtime/init/bounds.h"
#include "runtime/init/confine.h"
#include "runtime/init/control.h"
#include "runtime/init/file_agent.h"
#include "runtime/init/image.h"
#include "runtime/init/last_words.h"
#include "runtime/init/ownership.h"
#include "runtime/init/rebuild.h"
#include "runtime/init/root.h"
#include "src/base/clock.h"
#include "src/base/fault.h"
#include "src/base/file.h"

/* How often an init without a supervisor looks whether one could still find it. */
#define ORPHAN_CHECK_MS (10 * SECOND_MS)
#define EXIT_USAGE 2

static int signals = -1;
/* The machine is shutting down. */
static bool asked_to_leave;

/* Commands inherit all this. PID 1 needs no handlers: a signal with the default action does not reach it. */
static int reset_process(Error *error)
{
	sigset_t wanted;

	syscall(SYS_close_range, WIRE_INIT_FD + 1, UINT_MAX, 0);
	int null = open("/dev/null", O_RDWR);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (null < 0 || dup2(null, fd) < 0)
			return error_errno(error, "cannot open /dev/null");
	if (null > STDERR_FILENO)
		close(null);
	/* posix_spawn() leaves glibc's own two signals ignored, and signal() refuses those. All zeros mean SIG_DFL. */
	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, &(struct sigaction){ 0 }, NULL, (size_t)NSIG / CHAR_BIT);
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCHLD);
	sigaddset(&wanted, SIGTERM);
	sigprocmask(SIG_SETMASK, &wanted, NULL);
	umask(0);
	bounds_volunteer();
	signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
	return signals < 0 ? error_errno(error, "cannot make a signalfd") : 0;
}

static int set_up(Init *init, Message *request, Error *error)
{
	_cleanup_(session_plan_clear) SessionPlan plan = { 0 };
	Reader reader = message_reader(request);
	int view = -1;
	int listener;

	init->notices = message_take_fd(request, 0);
	init->directory = message_take_fd(request, 1);
	if (wire_get_session(&reader, &plan, error) < 0)
		return -1;
	if (fchdir(init->directory) < 0 ||
	    (init->listener = socket_listen(SESSION_SOCKET, SOCK_SEQPACKET | SOCK_NONBLOCK)) < 0 ||
	    chmod(SESSION_SOCKET, 0600) < 0 || chdir("/") < 0)
		return error_errno(error, "cannot make a socket in %s", plan.spec.directory);
	init->project = root_build(&plan, &init->bare_project, &view, error);
	if (init->project < 0)
		return -1;
	FAULT_POINT("init.mounted");
	visitors_open(&init->visitors, &init->notices);
	/* Before the filter, under which init would wait for its own leave to rename. */
	if (rebuild_recover(init->directory) < 0)
		return error_errno(error, "cannot finish a directory rename that was cut short");
	if (plan_has_image(&plan) && image_withdraw(view, &plan.spec.root, error) < 0)
		return -1;
	ownership_prepare(&plan);
	if (confine_init(plan.spec.strict, plan.spec.rename_directories, &listener, error) < 0)
		return -1;
	if (plan.spec.host_network && confine_abstract_sockets(error) < 0)
		return -1;
	renamer_init(&init->renamer, listener, init->directory, !plan.spec.ephemeral);
	commands_init(&init->commands, init->directory, plan.descriptor_limit);
	return 0;
}

static int start(Init *init)
{
	_cleanup_(message_clear) Message request = { 0 };
	struct pollfd first = { .fd = init->requests, .events = POLLIN };
	Error error;
	int result = reset_process(&error);

	if (poll(&first, 1, -1) < 0 || message_receive(init->requests, &request) <= 0 || request.type != REQUEST_START)
		return -1;
	if (result == 0)
		result = set_up(init, &request, &error);
	control_answer(init, request.serial, result < 0 ? &error : NULL);
	return result;
}

static void on_signals(void *object)
{
	struct signalfd_siginfo pending[2];
	ssize_t size = read(signals, pending, sizeof(pending));
	Init *init = object;
	int status;

	/* A sender outside the session has no number here. */
	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*pending); i++)
		asked_to_leave |=
			pending[i].ssi_signo == SIGTERM && pending[i].ssi_code == SI_USER && pending[i].ssi_pid == 0;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;)
		if (!freezer_claim_stop(&init->freezer, pid, status) &&
		    !renamer_claim_child(&init->renamer, pid, status) &&
		    !file_agent_claim_child(&init->file_agent, pid, status))
			commands_child_changed(&init->commands, pid, status);
	last_words_trim();
}

static bool has_purpose(const Init *init)
{
	if (asked_to_leave && commands_are_over(&init->commands) && !processes_exist())
		return false;
	return init->requests >= 0 ||
	       (init->commands.ever_ran && faccessat(init->directory, SESSION_SOCKET, F_OK, 0) == 0);
}

static void serve(Init *init)
{
	Loop loop = { 0 };

	while (!init->stopping) {
		/* Paused, they could not act on the signal that the machine has sent them too. */
		if (asked_to_leave)
			bounds_unpause(init);
		control_advance(init, &loop);
		commands_advance(&init->commands, init->frozen || init->renamer.resuming, &init->notices, &loop);
		if (!has_purpose(init) || bounds_advance(init, &loop))
			break;
		visitors_watch(&init->visitors, &loop);
		loop_watch(&loop, &signals, POLLIN, on_signals, init);
		if (init->requests < 0)
			loop_wake_at(&loop, monotonic_ms() + ORPHAN_CHECK_MS);
		loop_wait(&loop);
	}
	free(loop.items);
	/* So the next supervisor can tell that a command which the last one recorded never came here. */
	if (!init->commands.ever_ran && !init->stopping)
		unlinkat(init->directory, SESSION_SOCKET, 0);
	close_fd(&init->listener);
	kill(-1, SIGKILL);
	commands_abandon(&init->commands);
}

int main(void)
{
	Init init = {
		.directory = -1,
		.project = -1,
		.listener = -1,
		.caller = -1,
		.requests = WIRE_INIT_FD,
		.notices = -1,
		.door = -1,
		.expiry.timer = -1,
	};

	if (getpid() != 1 || fcntl(WIRE_INIT_FD, F_SETFD, FD_CLOEXEC) < 0) {
		fputs("ephrun-init is started by ephrun's supervisor; see 'ephrun --help'\n", stderr);
		return EXIT_USAGE;
	}
	if (start(&init) < 0)
		_exit(EXIT_FAILURE);
	/* After the answer, so that no start waits for it. Until here, a failure was in that answer. */
	last_words_open(init.directory);
	serve(&init);
	_exit(EXIT_SUCCESS);
}
