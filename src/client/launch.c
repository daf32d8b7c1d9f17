/* Connects to the supervisor, starting it first where need be. */
#include "src/client/launch.h"

#include <signal.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/json.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"

#define READY_FD 3
#define READY_FD_TEXT "3"
#define READY_LINE_MAX (64 * KIB)
/* "Ready" may speak of another supervisor, which can be gone by the time that we connect. */
#define START_ATTEMPTS 3

static bool means_nobody_listens(int errnum)
{
	return errnum == ENOENT || errnum == ECONNREFUSED;
}

/* Requests carry the caller's whole environment, so they must reach nobody else. */
static int check_peer(int fd, const Instance *instance, Error *error)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return error_errno(error, "cannot tell who listens on %s", instance->socket_path);
	if (peer.uid == geteuid())
		return 0;
	error_set(error, ERROR_UNAVAILABLE, "the supervisor on %s belongs to user %u, and you are user %u",
		  instance->socket_path, peer.uid, geteuid());
	return error_hint(error, "run ephrun as that user, or set HOME or EPHRUN_HOME to a directory of your own");
}

static int connect_to_running(const Instance *instance, int flags, Error *error)
{
	_cleanup_close_ int fd = socket_connect(instance->socket_path, SOCK_STREAM | flags);

	if (fd < 0) {
		error_errno(error, "cannot connect to the supervisor on %s", instance->socket_path);
		error->code = ERROR_UNAVAILABLE;
		return error_hint(error, "check that %s is a directory of your own, or set EPHRUN_HOME to one",
				  instance->state_directory);
	}
	return check_peer(fd, instance, error) < 0 ? -1 : TAKE_FD(fd);
}

static int take_start_lock(const Instance *instance, Error *error)
{
	_cleanup_free_ char *path = path_join(instance->state_directory, "start.lock");

	if (make_directories(AT_FDCWD, instance->state_directory, 0700) < 0)
		return error_errno(error, "cannot make the state directory %s", instance->state_directory);
	_cleanup_close_ int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return error_errno(error, "cannot lock %s", path);
	return TAKE_FD(fd);
}

/* The supervisor outlives us: it must not hold our descriptors, keep our signal settings or hear our terminal. */
static int spawn_supervisor(char *program, int ready, pid_t *pid, Error *error)
{
	_cleanup_(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	_cleanup_(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	char *const argv[] = { program, SUPERVISOR_READY_OPTION, READY_FD_TEXT, NULL };
	sigset_t signals;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

	int failure = posix_spawn_file_actions_adddup2(&actions, ready, READY_FD);
	for (int fd = 0; fd < READY_FD && !failure; fd++)
		failure = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	if (!failure)
		failure = posix_spawn_file_actions_addclosefrom_np(&actions, READY_FD + 1);
	if (!failure)
		failure = posix_spawn(pid, program, &actions, &attributes, argv, environ);
	errno = failure;
	return failure ? error_errno(error, "cannot run %s", program) : 0;
}

/* False if the pipe ends before a whole line. */
static bool read_line(int fd, Buffer *line)
{
	while (!strchr(buffer_text(line), '\n')) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(line, KIB), KIB));
		if (got <= 0 || line->size > READY_LINE_MAX)
			return false;
		buffer_commit(line, (size_t)got);
	}
	buffer_truncate(line, strcspn(buffer_text(line), "\n"));
	return true;
}

static int explain_silence(const char *program, int status, Error *error)
{
	if (WIFSIGNALED(status))
		error_set(error, ERROR_UNAVAILABLE, "%s was killed by signal %d before it was ready", program,
			  WTERMSIG(status));
	else if (WEXITSTATUS(status) != 0)
		error_set(error, ERROR_UNAVAILABLE, "%s exited with status %d before it was ready", program,
			  WEXITSTATUS(status));
	else
		error_set(error, ERROR_UNAVAILABLE, "%s ended before it was ready", program);
	return error_hint(error, "run %s by hand to see why", program);
}

/* Once it is in the background, all that we learn is that its first process ended well. */
static bool may_have_been_killed(int status)
{
	return WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 0;
}

/* With @forgives, one that is killed from outside counts as one that died just after its start. */
static int start_supervisor(bool forgives, Error *error)
{
	_cleanup_free_ char *program = instance_find_program("ephrund", error);
	_cleanup_(buffer_clear) Buffer line = { 0 };
	int ends[2];
	int status = 0;
	pid_t pid = -1;

	if (!program)
		return -1;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(error, "cannot make a pipe");
	_cleanup_close_ int ready = ends[0];
	int spawned = spawn_supervisor(program, ends[1], &pid, error);
	close_fd(&ends[1]);
	if (spawned < 0)
		return -1;

	FAULT_POINT("client.launching");
	bool answered = read_line(ready, &line);
	/* The supervisor goes on in a child of this process. */
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (!answered && forgives && may_have_been_killed(status))
		return 0;
	if (!answered)
		return explain_silence(program, status, error);
	if (line.size == 0)
		return 0;
	_cleanup_json_ Json *failure = json_parse(line.data, line.size, error);
	return failure ? json_to_error(failure, error) : -1;
}

int launch_connect_at_once(const Instance *instance, Error *error)
{
	int fd = connect_to_running(instance, SOCK_NONBLOCK, error);

	return fd < 0 ? error_hint(error, "the supervisor is busy or is being replaced; try again") : fd;
}

int launch_connect(const Instance *instance, Error *error)
{
	int fd = connect_to_running(instance, 0, error);

	if (fd >= 0 || instance->inside || !means_nobody_listens(error->errnum))
		return fd;
	_cleanup_close_ int lock = take_start_lock(instance, error);
	if (lock < 0)
		return -1;
	for (int attempt = 0;; attempt++) {
		fd = connect_to_running(instance, 0, error);
		if (fd >= 0 || !means_nobody_listens(error->errnum) || attempt == START_ATTEMPTS)
			return fd;
		if (start_supervisor(attempt == 0, error) < 0)
			return error_context(error, "cannot start the supervisor");
	}
}
