#include "src/fleet/driver/keeper/keep.h"

#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/fleet/driver/keeper/call.h"
#include "src/fleet/driver/keeper/plain.h"
#include "src/fleet/driver/wire/mux.h"
#include "src/fleet/driver/wire/places.h"
#include "src/fleet/driver/wire/strays.h"

/* Has a byte for each `delete` that has failed. It is there once `create` has succeeded. */
#define FAILURES "failures"
#define DELETE_TRIES 3
#define KILL_ROUNDS 500

typedef struct Keeper {
	const Json *record;
	int session; /* readable once it has ended */
	int alive;
	int listener;
	int quit;
	Mux mux;
} Keeper;

static void end_processes(const Json *record)
{
	strays_end_descendants();
	/* Those of a keeper that was killed are no longer anyone's. */
	for (int round = 0; round < KILL_ROUNDS && strays_kill_branded(json_get_string(record, "id")) > 0; round++)
		poll(NULL, 0, 10);
}

/* The record of a guest that existed, and may still, stays for a few more tries. */
int sweep_guest(const Json *record, Error *error)
{
	_cleanup_free_ char *directory = path_parent(json_get_string(record, "work"));
	int result = call_driver_for_effect(&(Call){ record, "delete", .timeout_key = "delete_timeout" }, error);
	_cleanup_close_ int failures = open(FAILURES, O_WRONLY | O_APPEND | O_CLOEXEC);

	end_processes(record);
	remove_tree(AT_FDCWD, json_get_string(record, "work"));
	if (result == 0 || failures < 0 || write_all(failures, "\n", 1) < 0 ||
	    lseek(failures, 0, SEEK_END) >= DELETE_TRIES)
		remove_tree(AT_FDCWD, directory);
	return result;
}

static int open_desk(Keeper *keeper, Error *error)
{
	const char *desk = json_get_string(keeper->record, "desk");
	_cleanup_free_ char *alive = path_join(desk, DESK_ALIVE_LOCK);
	_cleanup_free_ char *socket = path_join(desk, DESK_SOCKET);
	_cleanup_free_ char *quit = path_join(desk, DESK_QUIT);

	if ((keeper->alive = open(alive, O_RDONLY | O_CLOEXEC)) < 0 || flock(keeper->alive, LOCK_EX | LOCK_NB) < 0 ||
	    (keeper->listener = socket_listen(socket, SOCK_STREAM | SOCK_NONBLOCK)) < 0 ||
	    (keeper->quit = socket_listen(quit, SOCK_STREAM)) < 0)
		return error_errno(error, "cannot listen in %s", desk);
	return 0;
}

/* For a child, which must not keep the guest's locks or sockets beyond our death. */
static int keep_only(int first, int second)
{
	const int low = STDERR_FILENO + 1;
	int copies[] = { fcntl(first, F_DUPFD_CLOEXEC, low + 2), fcntl(second, F_DUPFD_CLOEXEC, low + 2) };

	dup3(copies[0], low, O_CLOEXEC);
	dup3(copies[1], low + 1, O_CLOEXEC);
	close_range(low + 2, ~0U, 0);
	return low;
}

static pid_t fork_helper(void)
{
	const pid_t parent = getpid();
	pid_t pid = fork();

	if (pid != 0)
		return pid;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0UL, 0UL, 0UL) < 0 || getppid() != parent ||
	    dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		_exit(EXIT_FAILURE);
	return 0;
}

/* Gives a pipe on which an Error comes once the call has ended. */
static int start_attach(const Keeper *keeper, int stream)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	if (fork_helper() != 0) {
		close(ends[1]);
		return ends[0];
	}
	const int kept = keep_only(stream, ends[1]);
	Json *payload = json_new(JSON_OBJECT);
	Json *argv = json_set(payload, "argv", json_new(JSON_ARRAY));
	const Call call = { keeper->record, "attach", payload, .stream = kept };
	Error error = { 0 };

	json_append(argv, json_new_string(GUEST_PROGRAM));
	json_append(argv, json_new_string("serve"));
	if (call_driver_for_effect(&call, &error) == 0) {
		error_set(&error, ERROR_FAILED, GUEST_PROGRAM " ended before it had answered");
		call_blame(&call, &error);
	}
	write_all(kept + 1, &error, sizeof(error));
	_exit(EXIT_SUCCESS);
}

static int await_greeting(Keeper *keeper, int failure, Error *error)
{
	const int64_t limit = json_get_integer(json_get(keeper->record, "driver"), "create_timeout");
	const int64_t deadline = monotonic_ms() + limit;
	const Call call = { keeper->record, .action = "attach" };
	struct pollfd events[] = { { .fd = keeper->mux.input, .events = POLLIN },
				   { .fd = failure, .events = POLLIN },
				   { .fd = keeper->session, .events = POLLIN } };

	for (const char *wanted = MUX_GREETING; *wanted;) {
		char got;

		if (poll(events, ARRAY_SIZE(events), (int)MIN(MAX(deadline - monotonic_ms(), 0), DAY_MS)) <= 0) {
			error_set(error, ERROR_FAILED, "the guest did not answer within %s",
				  format_duration(limit).text);
			return call_blame(&call, error);
		}
		if (events[1].revents && read(failure, error, sizeof(*error)) == sizeof(*error))
			return -1;
		if (events[1].revents || events[2].revents)
			return error_set(error, ERROR_CANCELLED, "the session has ended");
		if (read(keeper->mux.input, &got, 1) != 1) {
			events[0].fd = -1;
		} else if (got != *wanted++) {
			error_set(error, ERROR_FAILED, "its stream does not carry what " GUEST_PROGRAM " writes");
			return call_blame(&call, error);
		}
	}
	return 0;
}

static int attach(Keeper *keeper, Error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a stream for the guest");
	keeper->mux.input = keeper->mux.output = ends[0];
	_cleanup_close_ int failure = start_attach(keeper, ends[1]);
	close(ends[1]);
	if (failure < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
		return error_errno(error, "cannot make a stream for the guest");
	return await_greeting(keeper, failure, error);
}

static int create(Keeper *keeper, Error *error)
{
	const Json *record = keeper->record;
	const Call call = { record, "create", json_get(record, "create"), "create_timeout",
			    .watched = keeper->session };

	if (call_driver_for_effect(&call, error) < 0)
		return -1;
	if (write_file(AT_FDCWD, FAILURES, "", 0, 0600) < 0)
		return error_errno(error, "cannot record the guest");
	if (call_move_file(&(Call){ record, "import", .watched = keeper->session }, json_get_string(record, "program"),
			   GUEST_PROGRAM, 0755, error) < 0)
		return -1;
	return json_get_boolean(record, "attached") ? attach(keeper, error) : 0;
}

static void serve_attached(Keeper *keeper)
{
	const int others[] = { keeper->session, keeper->quit, keeper->listener };
	Error ignored;

	while (mux_run(&keeper->mux, others, ARRAY_SIZE(others), &ignored) == ARRAY_SIZE(others) - 1)
		for (int fd; (fd = accept4(keeper->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
			mux_add(&keeper->mux, fd);
}

static void serve_plainly(const Keeper *keeper)
{
	struct pollfd events[] = { { .fd = keeper->session, .events = POLLIN },
				   { .fd = keeper->quit, .events = POLLIN },
				   { .fd = keeper->listener, .events = POLLIN } };

	while (poll(events, ARRAY_SIZE(events), -1) > 0 && !events[0].revents && !events[1].revents) {
		_cleanup_close_ int socket = accept4(keeper->listener, NULL, NULL, SOCK_CLOEXEC);

		while (waitpid(-1, NULL, WNOHANG) > 0)
			continue;
		if (socket >= 0 && fork_helper() == 0) {
			plain_serve(keeper->record, keep_only(socket, socket));
			_exit(EXIT_SUCCESS);
		}
	}
}

int keep_guest(const Json *record, int pidfd, void (*ready)(void), Error *error)
{
	Keeper keeper = { record, pidfd, -1, -1, -1, .mux = { .input = -1 } };
	int result = open_desk(&keeper, error) < 0 ? -1 : create(&keeper, error);
	Error ignored;

	if (result == 0) {
		ready();
		if (json_get_boolean(record, "attached"))
			serve_attached(&keeper);
		else
			serve_plainly(&keeper);
	}
	close_fd(&keeper.listener);
	close_fd(&keeper.alive);
	mux_clear(&keeper.mux);
	close_fd(&keeper.mux.input);
	sweep_guest(record, &ignored);
	/* Those who wait for the deletion hear of it by this. */
	close_fd(&keeper.quit);
	return result;
}
