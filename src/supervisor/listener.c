#include "src/supervisor/listener.h"

#include <inttypes.h>
#include <sys/file.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/base/text.h"

#define LOCK_WAIT_MS (2 * MINUTE_MS)

int listener_lock(Listener *listener, const Instance *instance, Error *error)
{
	_cleanup_free_ char *path = path_join(instance->state_directory, LOCK_FILE);
	int64_t deadline = monotonic_ms() + LOCK_WAIT_MS;

	listener->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (listener->lock < 0)
		return error_errno(error, "cannot open %s", path);
	while (flock(listener->lock, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return error_errno(error, "cannot lock %s", path);
		_cleanup_close_ int other = socket_connect(instance->socket_path, SOCK_STREAM | SOCK_NONBLOCK);
		if (other >= 0)
			return 0;
		if (monotonic_ms() > deadline) {
			error_set(error, ERROR_BUSY, "another supervisor holds %s, and does not answer", path);
			return error_hint(error, "end that ephrund; sessions and their commands outlive it");
		}
		usleep(2000);
	}
	return 1;
}

/* Several state directories may share one runtime directory. */
static char *runtime_socket_path(const Instance *instance)
{
	const char *own_home = getenv("EPHRUN_HOME");
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	struct stat status;

	if ((own_home && *own_home) || !runtime || runtime[0] != '/' || stat(runtime, &status) < 0 ||
	    status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
		return NULL;
	return xasprintf("%s/ephrun-%016" PRIx64 ".sock", runtime, hash_text(HASH_START, instance->state_directory));
}

int listener_open(Listener *listener, const Instance *instance, Error *error)
{
	close_fd(&listener->fd);
	replace_string(&listener->bound_path, runtime_socket_path(instance));
	if (listener->bound_path) {
		unlink(instance->socket_path);
		listener->fd = socket_listen(listener->bound_path, SOCK_STREAM | SOCK_NONBLOCK);
		if (listener->fd >= 0 && symlink(listener->bound_path, instance->socket_path) == 0)
			return 0;
		close_fd(&listener->fd);
		unlink(listener->bound_path);
		replace_string(&listener->bound_path, NULL);
	}
	listener->fd = socket_listen(instance->socket_path, SOCK_STREAM | SOCK_NONBLOCK);
	return listener->fd < 0 ? error_errno(error, "cannot listen at %s", instance->socket_path) : 0;
}

void listener_refuse(const Listener *listener, const Instance *instance)
{
	_cleanup_free_ char *lock_path = path_join(instance->state_directory, LOCK_FILE);
	struct stat ours;
	struct stat there;

	shutdown(listener->fd, SHUT_RD);
	/* If the state directory was deleted and made again, the socket there is another supervisor's. */
	if (fstat(listener->lock, &ours) < 0 || stat(lock_path, &there) < 0 || !same_file(&ours, &there))
		return;
	unlink(instance->socket_path);
	if (listener->bound_path)
		unlink(listener->bound_path);
}

int listener_accept(const Listener *listener)
{
	static const char refusal[] = "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32000,"
				      "\"message\":\"this supervisor serves only its own user\"}}\n";

	for (;;) {
		_cleanup_close_ int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		socklen_t size = sizeof(struct ucred);
		struct ucred peer;

		if (fd < 0)
			return -1;
		if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
			return TAKE_FD(fd);
		socket_send(fd, refusal, sizeof(refusal) - 1, NULL);
	}
}

void listener_clear(Listener *listener)
{
	close_fd(&listener->fd);
	close_fd(&listener->lock);
	replace_string(&listener->bound_path, NULL);
}
