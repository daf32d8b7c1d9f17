#include "src/http/share/process.h"

#include <inttypes.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include "netns/proxy_http.h"
#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/http/share/protocol.h"
#include "src/supervisor/lock.h"

#define ANSWER_TIMEOUT_MS 20000
/* A router may exit, for want of shares, just as it is called. */
#define ATTEMPTS 3
#define PASSED_COUNT (ROUTER_FD_END - ROUTER_FD_CONTROL)

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;

static char *control_path(const Instance *instance, const Share *share)
{
	return xasprintf("%s/http/share-%016" PRIx64, instance->state_directory, hash_text(HASH_START, share->listen));
}

/* Only a socket that nobody serves is replaced. Who may connect is up to its directory. */
static int listen_at_path(const char *path)
{
	_cleanup_close_ int rival = socket_connect(path, SOCK_STREAM | SOCK_NONBLOCK);
	bool unserved = rival < 0 && errno == ECONNREFUSED;
	struct stat status;

	if (lstat(path, &status) == 0 && !(unserved && S_ISSOCK(status.st_mode))) {
		errno = EADDRINUSE;
		return -1;
	}
	_cleanup_close_ int fd = socket_listen(path, SOCK_STREAM | SOCK_NONBLOCK);
	return fd < 0 || chmod(path, 0666) < 0 ? -1 : TAKE_FD(fd);
}

static int listen_at_address(const char *text)
{
	Authority authority;
	Address address;

	if (!authority_parse(text, 0, &authority) || !address_parse(authority.host.text, &address)) {
		errno = EINVAL;
		return -1;
	}
	SocketAddress place = address_to_socket(&address, authority.port);
	_cleanup_close_ int fd = socket(place.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &place.any, place.size) < 0 || listen(fd, SOMAXCONN) < 0)
		return -1;
	return TAKE_FD(fd);
}

static int open_public(const char *place, Error *error)
{
	int fd = place[0] == '/' ? listen_at_path(place) : listen_at_address(place);

	if (fd >= 0)
		return fd;
	error_errno(error, "cannot listen at %s for shared URLs", place);
	return *error->hint ? -1 : error_hint(error, "free that place, or give another as 'listen' under [share]");
}

/* Gives an errno. */
static int spawn(const char *program, const int passed[PASSED_COUNT], pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int copies[PASSED_COUNT];
	int result = posix_spawn_file_actions_init(&actions);

	if (result != 0)
		return result;
	/* By way of copies, since one of them may have the number that the other is to get. */
	for (int i = 0; i < PASSED_COUNT; i++) {
		copies[i] = fcntl(passed[i], F_DUPFD_CLOEXEC, ROUTER_FD_END);
		if (result == 0)
			result = copies[i] < 0
					 ? errno
					 : posix_spawn_file_actions_adddup2(&actions, copies[i], ROUTER_FD_CONTROL + i);
	}
	if (result == 0)
		result = posix_spawn_file_actions_addclosefrom_np(&actions, ROUTER_FD_END);
	if (result == 0)
		result = posix_spawn(pid, program, &actions, NULL, (char *const[]){ ROUTER_PROGRAM, NULL },
				     (char *const[]){ NULL });
	for (int i = 0; i < PASSED_COUNT; i++)
		close_fd(&copies[i]);
	posix_spawn_file_actions_destroy(&actions);
	return result;
}

static int connect_or_start(const char *path, const Share *share, Error *error)
{
	HOLD(&start_lock);
	_cleanup_close_ int connection = socket_connect(path, SOCK_SEQPACKET | SOCK_NONBLOCK);
	pid_t pid = 0;
	int status = 0;

	if (connection >= 0)
		return TAKE_FD(connection);
	if (errno != ENOENT && errno != ECONNREFUSED)
		return error_errno(error, "cannot connect to %s", path);
	_cleanup_free_ char *program = instance_find_program(ROUTER_PROGRAM, error);
	_cleanup_close_ int public = program ? open_public(share->listen, error) : -1;
	if (public < 0)
		return -1;
	/* It is connected to before it starts, so that it ends by itself if we die now. */
	_cleanup_close_ int control = socket_listen(path, SOCK_SEQPACKET | SOCK_NONBLOCK);
	if (control < 0 || (connection = socket_connect(path, SOCK_SEQPACKET | SOCK_NONBLOCK)) < 0)
		return error_errno(error, "cannot make the socket %s", path);
	if ((errno = spawn(program, (int[]){ control, public }, &pid)) != 0)
		return error_errno(error, "cannot run %s", program);
	/* That process only forks the real one. */
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status != 0) {
		error_set(error, ERROR_FAILED, "%s did not start", program);
		return error_hint(error, "supervisor.log, in ephrun's state directory, has the reason");
	}
	return TAKE_FD(connection);
}

/* ERROR_UNAVAILABLE if the router has gone. */
static int exchange(int connection, const Buffer *packet, const FdList *fds, Error *error)
{
	struct pollfd watch = { .fd = connection, .events = POLLIN };
	uint32_t answer = 0;
	bool sent = socket_send(connection, packet->data, packet->size, fds) >= 0;

	if (sent && TEMP_FAILURE_RETRY(poll(&watch, 1, ANSWER_TIMEOUT_MS)) <= 0) {
		error_set(error, ERROR_BUSY, ROUTER_PROGRAM " does not answer");
		return error_hint(error, "kill that process; another takes its place");
	}
	if (!sent || recv(connection, &answer, sizeof(answer), 0) != sizeof(answer))
		return error_set(error, ERROR_UNAVAILABLE, ROUTER_PROGRAM " ended before it answered");
	errno = (int)answer;
	return answer ? error_errno(error, ROUTER_PROGRAM " refused") : 0;
}

int router_offer(const Instance *instance, const Share *share, int inlet, Error *error)
{
	_cleanup_free_ char *path = control_path(instance, share);
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	buffer_put_u32(&packet, ROUTER_OFFER);
	buffer_put_string(&packet, share->id);
	buffer_put_string(&packet, share->url);
	buffer_put_u32(&packet, (uint32_t)share->port);
	buffer_put_u32(&packet, share->keep_host);
	buffer_put_u64(&packet, (uint64_t)share->expires_ms);
	for (int attempt = 1;; attempt++) {
		_cleanup_close_ int connection = connect_or_start(path, share, error);

		if (connection >= 0 && exchange(connection, &packet, &(FdList){ { inlet }, 1 }, error) == 0)
			return TAKE_FD(connection);
		if (error->code != ERROR_UNAVAILABLE || attempt == ATTEMPTS)
			return -1;
	}
}

int router_withdraw(const Instance *instance, const Share *share, Error *error)
{
	_cleanup_free_ char *path = control_path(instance, share);
	_cleanup_(buffer_clear) Buffer packet = { 0 };
	_cleanup_close_ int connection = socket_connect(path, SOCK_SEQPACKET | SOCK_NONBLOCK);

	if (connection < 0)
		return errno == ENOENT || errno == ECONNREFUSED ? 0 : error_errno(error, "cannot connect to %s", path);
	buffer_put_u32(&packet, ROUTER_WITHDRAW);
	buffer_put_string(&packet, share->id);
	return exchange(connection, &packet, NULL, error) == 0 || error->code == ERROR_UNAVAILABLE ? 0 : -1;
}
