#include "src/mission/broker/process.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "src/base/file.h"
#include "src/base/helper.h"
#include "src/base/path.h"
#include "src/mission/broker/books.h"
#include "src/mission/broker/packet.h"
#include "src/mission/broker/protocol.h"

#define ANSWER_TIMEOUT_MS 30000
/* A broker may exit, for want of work, just as it is called. */
#define ATTEMPTS 3

void broker_call_clear(BrokerCall *call)
{
	json_free(call->arguments);
	json_free(call->answer);
	fdlist_close(&call->received);
	close_fd(&call->connection);
}

void broker_call_set(BrokerCall *call, const char *key, Json *value)
{
	if (!call->arguments)
		call->arguments = json_new(JSON_OBJECT);
	json_set(call->arguments, key, value);
}

static int open_books(Supervisor *supervisor, bool make, Db **db, Error *error)
{
	_cleanup_free_ char *directory = missions_path(supervisor, BROKER_DIRECTORY);
	Missions *missions = supervisor->missions;
	HOLD(&missions->open_lock);

	if (!missions->books && (make || access(directory, F_OK) == 0)) {
		if (make_directories(AT_FDCWD, directory, 0700) < 0)
			return error_errno(error, "cannot make %s", directory);
		if (!(missions->books = books_open(directory, error)))
			return -1;
	}
	*db = missions->books;
	return 0;
}

int broker_find_books(Supervisor *supervisor, Db **db, Error *error)
{
	return open_books(supervisor, false, db, error);
}

/* Gives a connection. The lock on the directory keeps two threads from starting one each. */
static int start(Supervisor *supervisor, char *directory, const char *path, Error *error)
{
	_cleanup_free_ char *program = instance_find_program(BROKER_PROGRAM, error);
	_cleanup_(strlist_clear) StringList environment = { 0 };
	char *const argv[] = { BROKER_PROGRAM, directory, NULL };
	pid_t pid = 0;
	int status = 0;
	Db *db;

	if (!program || open_books(supervisor, true, &db, error) < 0)
		return -1;
	_cleanup_close_ int lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
		return error_errno(error, "cannot lock %s", directory);
	_cleanup_close_ int connection = socket_connect(path, SOCK_SEQPACKET);
	if (connection >= 0)
		return TAKE_FD(connection);
	_cleanup_close_ int listener = socket_listen(path, SOCK_SEQPACKET | SOCK_NONBLOCK);
	if (listener < 0 || (connection = socket_connect(path, SOCK_SEQPACKET)) < 0)
		return error_errno(error, "cannot make the socket %s", path);
	helper_pass_trust(&environment, &supervisor->environment);
	if (helper_spawn(program, argv, &environment, listener, &pid, error) < 0)
		return -1;
	/* That process only forks the real one. */
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status != 0) {
		error_set(error, ERROR_FAILED, "%s did not start", program);
		return error_hint(error, "supervisor.log, in ephrun's state directory, has the reason");
	}
	return TAKE_FD(connection);
}

static int connect_to_broker(Supervisor *supervisor, bool starts, Error *error)
{
	_cleanup_free_ char *directory = missions_path(supervisor, BROKER_DIRECTORY);
	_cleanup_free_ char *path = path_join(directory, BROKER_SOCKET);
	int connection = socket_connect(path, SOCK_SEQPACKET);

	if (connection >= 0)
		return connection;
	if (errno != ENOENT && errno != ECONNREFUSED)
		return error_errno(error, "cannot connect to %s", path);
	if (!starts || supervisor->stopping)
		return error_set(error, ERROR_NOT_FOUND, "%s is not running", BROKER_PROGRAM);
	return start(supervisor, directory, path, error);
}

static bool has_spoken(int connection)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = connection, .events = POLLIN }, 1, ANSWER_TIMEOUT_MS)) >
	       0;
}

static int try_call(Supervisor *supervisor, BrokerCall *call, Error *error)
{
	close_fd(&call->connection);
	call->connection = connect_to_broker(supervisor, call->starts, error);
	if (call->connection < 0 || packet_send(call->connection, call->arguments, &call->lent, error) < 0)
		return -1;
	if (!has_spoken(call->connection))
		return error_set(error, ERROR_BUSY, "%s does not answer", BROKER_PROGRAM);
	call->answer = packet_receive(call->connection, &call->received, error);
	return call->answer ? 0 : -1;
}

int broker_call(Supervisor *supervisor, BrokerCall *call, Error *error)
{
	broker_call_set(call, "call", json_new_string(call->name));
	broker_call_set(call, "version", json_new_integer(BROKER_VERSION));
	for (int attempt = 1; try_call(supervisor, call, error) < 0; attempt++)
		if (error->code != ERROR_UNAVAILABLE || attempt == ATTEMPTS)
			return -1;
	return json_get(call->answer, "error") ? json_to_error(json_get(call->answer, "error"), error) : 0;
}

void broker_stop(Supervisor *supervisor)
{
	_cleanup_(broker_call_clear) BrokerCall call = { "exit", .connection = -1 };
	Error ignored;

	if (broker_call(supervisor, &call, &ignored) == 0)
		has_spoken(call.connection);
}
