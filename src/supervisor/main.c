/* ephrund, the supervisor: one for each user and state directory, and the only writer of the store. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <systemd/sd-daemon.h>

#include "overlay/merge/merge.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/catalog/protocol.h"
#include "src/supervisor/extension.h"
#include "src/supervisor/inside.h"
#include "src/supervisor/loop.h"
#include "src/supervisor/own_call.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/session.h"
#include "src/supervisor/spare.h"
#include "src/supervisor/tidy.h"

/* A longer log is set aside as the supervisor starts. */
#define LOG_SIZE_MAX MIB

static const char usage[] =
	"usage: ephrund [" SUPERVISOR_READY_OPTION " FD]\n"
	"\n"
	"The supervisor of ephrun's sessions. The ephrun command starts it when it is needed, or systemd\n"
	"does, passing a socket in LISTEN_FDS.\n"
	"\n"
	"  " SUPERVISOR_READY_OPTION " FD   go into the background, and write a line to FD when clients can connect\n";

static int prepare_state_directory(const Instance *instance, Error *error)
{
	const char *path = instance->state_directory;
	struct stat status;

	if (make_directories(AT_FDCWD, path, 0700) < 0 || stat(path, &status) < 0)
		return error_errno(error, "cannot make the state directory %s", path);
	if (status.st_uid != geteuid()) {
		error_set(error, ERROR_FAILED, "the state directory %s belongs to another user", path);
		return error_hint(error, "set EPHRUN_HOME to a directory of your own");
	}
	/* It holds copies of projects, secrets and all. */
	if (status.st_mode & (S_IRWXG | S_IRWXO) && chmod(path, S_IRWXU) < 0)
		return error_errno(error, "cannot make %s private", path);
	return 0;
}

static int go_into_background(const Instance *instance, Error *error)
{
	_cleanup_free_ char *log_path = path_join(instance->state_directory, "supervisor.log");
	_cleanup_free_ char *former_path = xasprintf("%s.old", log_path);
	/* daemon() would open it too, but report a failure with the wrong cause. */
	_cleanup_close_ int null = open("/dev/null", O_RDWR);
	struct stat status;

	if (null < 0)
		return error_errno(error, "cannot open /dev/null");
	if (stat(log_path, &status) == 0 && status.st_size > (off_t)LOG_SIZE_MAX)
		(void)rename(log_path, former_path);
	_cleanup_close_ int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	/* It was meant for the client that started us. */
	unsetenv("NOTIFY_SOCKET");
	if (daemon(0, 1) < 0)
		return error_errno(error, "cannot go into the background");
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	/* A full disk is no reason not to start: it takes a supervisor to free some of it. */
	dup2(log >= 0 ? log : null, STDERR_FILENO);
	if (null <= STDERR_FILENO)
		(void)TAKE_FD(null);
	return 0;
}

static int prepare_process(Error *error)
{
	sigset_t blocked;

	umask(077);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTERM);
	sigaddset(&blocked, SIGINT);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	/* Each arena keeps its own freed memory, and workers come and go by the hundred. */
	mallopt(M_ARENA_MAX, 2);
	if (runtime_prepare_process(error) < 0)
		return -1;
	merge_library_init();
	return 0;
}

static int open_supervisor(Supervisor *supervisor, Error *error)
{
	for (char **variable = environ; *variable; variable++)
		if (!text_after(*variable, "NOTIFY_SOCKET="))
			strlist_add(&supervisor->environment, *variable);
	supervisor->started_ms = monotonic_ms();
	supervisor->jobs = jobs_new();
	supervisor->ledger = ledger_new();
	supervisor->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	supervisor->runtimes = epoll_create1(EPOLL_CLOEXEC);
	if (supervisor->wake < 0 || supervisor->runtimes < 0)
		return error_errno(error, "cannot set up the event loop");
	if (jobs_start(supervisor->jobs) < 0)
		return error_errno(error, "cannot start a thread");
	supervisor->waiting = waiting_new(supervisor->jobs, error);
	if (!supervisor->waiting)
		return -1;
	pthread_mutex_init(&supervisor->visits.lock, NULL);
	supervisor->client_program = instance_find_program("ephrun", error);
	supervisor->init_program = instance_find_program("ephrun-init", error);
	if (!supervisor->init_program)
		return -1;
	supervisor->registry = registry_open(supervisor, error);
	if (!supervisor->registry)
		return -1;
	EXTENSIONS_CALL(open, supervisor);
	return 0;
}

static void recover(void *supervisor)
{
	recovery_load_all(supervisor);
	EXTENSIONS_CALL(recover, supervisor);
}

/* Finishes the work in hand, and lets go of the sessions, which live on. */
static void wind_down(Supervisor *supervisor)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };

	if (!supervisor->registry)
		return;
	supervisor->finished = true;
	EXTENSIONS_CALL(stop, supervisor);
	own_calls_abandon();
	jobs_wait(supervisor->jobs);
	waiting_close(supervisor->waiting);
	registry_list(supervisor->registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes)
		spare_expire(*sandbox, true);
	jobs_wait(supervisor->jobs);
	ARRAY_FOREACH(sandbox, &sandboxes)
		while ((*sandbox)->sessions.count > 0) {
			_cleanup_(session_unrefp) Session *session =
				session_ref((*sandbox)->sessions.items[(*sandbox)->sessions.count - 1]);
			session_abandon(session);
		}
	ARRAY_FOREACH(sandbox, &sandboxes)
		if ((*sandbox)->loaded)
			tidy_settle(*sandbox);
	EXTENSIONS_CALL(close, supervisor);
	registry_close(TAKE_POINTER(supervisor->registry));
}

static void close_supervisor(Supervisor *supervisor)
{
	jobs_free(supervisor->jobs);
	waiting_free(supervisor->waiting);
	ledger_free(supervisor->ledger);
	cgroup_tree_clear(&supervisor->cgroups);
	close_fd(&supervisor->wake);
	close_fd(&supervisor->runtimes);
	strlist_clear(&supervisor->environment);
	inside_turn_away(supervisor);
	free(supervisor->client_program);
	free(supervisor->init_program);
	instance_clear(&supervisor->instance);
}

/* Tells whoever started us how it went: @error, or NULL for well. */
static void report(int *ready, const Error *error)
{
	_cleanup_json_ Json *failure = error ? json_from_error(error) : NULL;
	_cleanup_(buffer_clear) Buffer line = { 0 };

	if (*ready < 0) {
		if (error)
			supervisor_log("%s%s%s", error->message, *error->hint ? "; " : "", error->hint);
		return;
	}
	if (failure)
		json_write(&line, failure);
	buffer_append_char(&line, '\n');
	write_all(*ready, line.data, line.size);
	close_fd(ready);
}

/* A fault in the settings is for each request to report. */
static int64_t idle_exit_ms(const Instance *instance)
{
	Error ignored;
	_cleanup_settings_ Settings *settings = settings_load(instance->settings_path, NULL, &ignored);

	return settings ? settings->idle_exit_ms : IDLE_EXIT_DEFAULT_MS;
}

/* This comes before the user namespace, so that systemd sees who we are. */
static void join_cgroups(Supervisor *supervisor)
{
	Error ignored;
	_cleanup_settings_ Settings *settings = settings_load(supervisor->instance.settings_path, NULL, &ignored);

	cgroup_tree_join(&supervisor->cgroups, settings ? settings->cgroup : NULL);
}

/* A socket takes an inode. */
static int open_socket(Supervisor *supervisor, Listener *listener, Error *error)
{
	while (listener_open(listener, &supervisor->instance, error) < 0)
		if (!db_make_room(registry_db(supervisor->registry), RESERVE_TO_GET_OUT, error))
			return -1;
	return 0;
}

static int serve(Supervisor *supervisor, Listener *listener, int *ready, Error *error)
{
	_cleanup_(loop_clear) Loop loop = { 0 };
	const Instance *instance = &supervisor->instance;

	if (listener_inherit(listener, error) < 0 || instance_locate(&supervisor->instance, error) < 0 ||
	    registry_check_format(instance, error) < 0 || prepare_state_directory(instance, error) < 0 ||
	    (*ready >= 0 && go_into_background(instance, error) < 0))
		return -1;
	int result = listener_lock(listener, instance, error);
	if (result == 0 && *ready < 0)
		return error_set(error, ERROR_EXISTS, "a supervisor is already serving %s", instance->state_directory);
	if (result <= 0)
		return result;
	settings_library_init();
	join_cgroups(supervisor);
	if (prepare_process(error) < 0)
		return -1;
	cgroup_tree_prepare(&supervisor->cgroups);
	if (open_supervisor(supervisor, error) < 0 || open_socket(supervisor, listener, error) < 0 ||
	    loop_prepare(&loop, supervisor, listener, idle_exit_ms(instance), error) < 0) {
		result = -1;
	} else {
		report(ready, NULL);
		sd_notify(false, "READY=1");
		jobs_add(supervisor->jobs, JOB_INTERNAL, recover, supervisor);
		result = loop_run(&loop, error);
		sd_notify(false, "STOPPING=1");
	}
	/* The connections close last, so that a client of `shutdown` returns only when all is over. */
	wind_down(supervisor);
	close_fd(&listener->lock);
	return result;
}

int main(int argc, char **argv)
{
	_cleanup_(close_supervisor) Supervisor supervisor = { .wake = -1, .runtimes = -1, .cgroups = CGROUP_TREE_NONE };
	_cleanup_(listener_clear) Listener listener = LISTENER_NONE;
	int64_t number = -1;
	Error error;

	if (argc == 2 && (text_equal(argv[1], "--help") || text_equal(argv[1], "--version")))
		return fputs(text_equal(argv[1], "--help") ? usage : "ephrund " PACKAGE_VERSION "\n", stdout) < 0;
	if (argc != 1 &&
	    (argc != 3 || !text_equal(argv[1], SUPERVISOR_READY_OPTION) || !parse_integer(argv[2], &number) ||
	     number <= STDERR_FILENO || number > INT32_MAX || fcntl((int)number, F_SETFD, FD_CLOEXEC) < 0)) {
		fputs(usage, stderr);
		return 2;
	}
	int ready = (int)number;
	int result = serve(&supervisor, &listener, &ready, &error);
	report(&ready, result < 0 ? &error : NULL);
	/* Left in the queue, they would have us started again and again. */
	if (result < 0 && listener.is_passed)
		listener_turn_away(&listener, &error);
	return result < 0;
}
