#include "src/fleet/remote/pump.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "src/base/file.h"
#include "src/base/memory.h"
#include "src/fleet/remote/threads.h"

#define CONNECT_TIMEOUT_MS 10000

/* What has been read from one socket, for the other. */
typedef struct Flow {
	int fd;
	bool ended;
	size_t start;
	size_t end;
	char bytes[64 * KIB];
} Flow;

int pump_connect(int fd, const Address *address, uint16_t port)
{
	const SocketAddress place = address_to_socket(address, port);
	socklen_t size = sizeof(int);
	int outcome = ETIMEDOUT;

	if (connect(fd, &place.any, place.size) == 0)
		return 0;
	if (errno != EINPROGRESS)
		return -1;
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, CONNECT_TIMEOUT_MS) > 0)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &outcome, &size);
	errno = outcome;
	return outcome ? -1 : 0;
}

/* False if @to takes no more. */
static bool advance(Flow *flow, int to)
{
	if (flow->start == flow->end && !flow->ended) {
		ssize_t got = recv(flow->fd, flow->bytes, sizeof(flow->bytes), MSG_DONTWAIT);

		flow->start = 0;
		flow->end = (size_t)MAX(got, 0);
		flow->ended = got == 0 || (got < 0 && errno != EAGAIN);
		if (flow->ended)
			shutdown(to, SHUT_WR);
	}
	if (flow->start == flow->end)
		return true;
	ssize_t sent = send(to, flow->bytes + flow->start, flow->end - flow->start, MSG_DONTWAIT | MSG_NOSIGNAL);
	flow->start += (size_t)MAX(sent, 0);
	return sent >= 0 || errno == EAGAIN;
}

static void pump(void *argument)
{
	_cleanup_free_ Flow *flows = argument;
	bool gone[2] = { false, false };

	while (!(flows[0].ended && flows[1].ended) && !threads_are_stopping()) {
		struct pollfd fds[3] = { [2] = { threads_stop_fd(), POLLIN, 0 } };

		for (int i = 0; i < 2; i++) {
			fds[i].events = (short)((flows[i].start == flows[i].end && !flows[i].ended ? POLLIN : 0) |
						(flows[!i].start < flows[!i].end ? POLLOUT : 0));
			fds[i].fd = fds[i].events || !gone[i] ? flows[i].fd : -1;
		}
		poll(fds, ARRAY_SIZE(fds), -1);
		for (int i = 0; i < 2; i++) {
			/* What one that has hung up had sent is still passed on. */
			gone[!i] |= fds[!i].revents & (POLLHUP | POLLERR);
			if (!advance(&flows[i], flows[!i].fd) || gone[!i]) {
				flows[i].ended = true;
				flows[i].start = flows[i].end;
			}
		}
	}
	close_fd(&flows[0].fd);
	close_fd(&flows[1].fd);
}

int pump_start(int first, int second, Error *error)
{
	Flow *flows = xcalloc(2, sizeof(Flow));

	flows[0].fd = first;
	flows[1].fd = second;
	for (int i = 0; i < 2; i++)
		setsockopt(flows[i].fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (threads_start(pump, flows, error) == 0)
		return 0;
	close(first);
	close(second);
	free(flows);
	return -1;
}
