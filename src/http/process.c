#include "src/http/process.h"

#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/helper.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/http/protocol.h"

#define START_PATIENCE_MS (60 * SECOND_MS)
#define EXIT_PATIENCE_MS (20 * SECOND_MS)
#define LOCK_RETRY_MS 10
#define ANSWER_MAX (8 * KIB)

static bool has_spoken(int fd, int64_t timeout_ms)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, (int)timeout_ms)) > 0;
}

/* The server of a supervisor that was killed has the port for a moment longer. */
static int take_lock(Httpd *httpd, const char *directory, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, "server.lock");
	int64_t deadline_ms = monotonic_ms() + EXIT_PATIENCE_MS;

	if (make_directories(AT_FDCWD, directory, 0700) < 0)
		return error_errno(error, "cannot make %s", directory);
	_cleanup_close_ int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (lock < 0)
		return error_errno(error, "cannot open %s", path);
	while (flock(lock, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return error_errno(error, "cannot lock %s", path);
		if (monotonic_ms() > deadline_ms) {
			error_set(error, ERROR_BUSY, "the %s of an earlier supervisor has not ended", HTTPD_PROGRAM);
			return error_hint(error, "kill that process");
		}
		poll(NULL, 0, LOCK_RETRY_MS);
	}
	httpd->lock = TAKE_FD(lock);
	return 0;
}

static int open_listener(Httpd *httpd, SocketAddress address, int port)
{
	bool is_ipv4 = address.any.sa_family == AF_INET;
	socklen_t size = is_ipv4 ? sizeof(address.in) : sizeof(address.in6);
	in_port_t *slot = is_ipv4 ? &address.in.sin_port : &address.in6.sin6_port;
	_cleanup_close_ int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	*slot = htons((uint16_t)port);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &address.any, size) < 0 || listen(fd, SOMAXCONN) < 0 || getsockname(fd, &address.any, &size) < 0)
		return -1;
	httpd->listener = TAKE_FD(fd);
	httpd->port = ntohs(*slot);
	return 0;
}

static void close_listener(Httpd *httpd)
{
	/* A child that has yet to exec may have a copy. */
	if (httpd->listener >= 0)
		shutdown(httpd->listener, SHUT_RDWR);
	close_fd(&httpd->listener);
}

int httpd_listen(Httpd *httpd, const char *directory, const ServePlan *plan, int former_port, Error *error)
{
	int port = plan->port > 0 ? plan->port : former_port;

	if (httpd->lock < 0 && take_lock(httpd, directory, error) < 0)
		return -1;
	if (port == 0 && plan->port == SERVE_PORT_NOT_GIVEN)
		port = SERVE_USUAL_PORT;
	if (httpd->listener >= 0 && httpd->port == port && text_equal(httpd->address, plan->address_text))
		return 0;
	close_listener(httpd);
	memcpy(httpd->address, plan->address_text, sizeof(httpd->address));
	if (open_listener(httpd, plan->address, port) == 0 ||
	    (errno == EADDRINUSE && plan->port <= 0 && open_listener(httpd, plan->address, 0) == 0))
		return 0;
	error_errno(error, "cannot listen on port %d of %s", port, plan->address_text);
	if (error->errnum == EADDRINUSE)
		error->code = ERROR_BUSY;
	if (error->errnum == EACCES)
		return error_hint(error, "choose a port from 1024 on, or put a proxy in front");
	return error_hint(error, error->errnum == EADDRINUSE ? "choose another with --port, where 0 is any that is free"
							     : "give an address that this machine has");
}

static int give_order(const Httpd *httpd, const ServePlan *plan, Error *error)
{
	_cleanup_json_ Json *order = json_copy(plan->order);
	_cleanup_free_ char *url = serve_plan_url(plan, httpd->port);
	_cleanup_(buffer_clear) Buffer packet = { 0 };
	const FdList fds = { { httpd->listener, httpd->lock }, 2 };
	char answer[ANSWER_MAX];
	ssize_t size = 0;

	json_set_string(order, "url", url);
	json_write(&packet, order);
	if (socket_send(httpd->control, packet.data, packet.size, &fds) < 0 ||
	    !has_spoken(httpd->control, START_PATIENCE_MS) ||
	    (size = socket_receive(httpd->control, answer, sizeof(answer), NULL)) <= 0) {
		error_set(error, ERROR_FAILED, "%s did not start", HTTPD_PROGRAM);
		return error_hint(error, "supervisor.log, in ephrun's state directory, may have the reason");
	}
	_cleanup_json_ Json *json = json_parse(answer, (size_t)size, error);
	if (!json)
		return -1;
	return json_get(json, "error") ? json_to_error(json_get(json, "error"), error) : 0;
}

int httpd_start(Httpd *httpd, const ServePlan *plan, Error *error)
{
	_cleanup_(strlist_clear) StringList environment = { 0 };
	pid_t pid = 0;

	helper_pass_sanitizer_options(&environment);
	int control = helper_start(HTTPD_PROGRAM, &environment, &pid, error);
	if (control < 0)
		return -1;
	httpd->pid = pid;
	httpd->control = control;
	if (give_order(httpd, plan, error) == 0)
		return 0;
	httpd_stop(httpd);
	return -1;
}

bool httpd_is_alive(const Httpd *httpd)
{
	return httpd->pid > 0 && !has_spoken(httpd->control, 0);
}

int httpd_stop(Httpd *httpd)
{
	int status = 0;

	if (httpd->pid <= 0)
		return 0;
	shutdown(httpd->control, SHUT_WR);
	if (!has_spoken(httpd->control, EXIT_PATIENCE_MS))
		kill(httpd->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(httpd->pid, &status, 0));
	httpd->pid = 0;
	close_fd(&httpd->control);
	return status;
}

void httpd_close(Httpd *httpd)
{
	httpd_stop(httpd);
	close_listener(httpd);
	close_fd(&httpd->lock);
}
