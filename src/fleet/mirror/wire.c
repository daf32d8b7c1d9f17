#include "src/fleet/mirror/wire.h"

#include <poll.h>
#include <sys/socket.h>

#include "src/base/clock.h"
#include "src/fleet/mirror/entry.h"

/* The link ends the stream of a peer that is lost. This is for one that lives, and may be reading a large project. */
#define SILENCE_MAX_MS (15 * MINUTE_MS)
#define BURST (256 * KIB)

void wire_clear(Wire *wire)
{
	buffer_clear(&wire->out);
	buffer_clear(&wire->in);
}

/* After a call that gave @result and moved nothing. */
static int wait_for(Wire *wire, ssize_t result, short events, Error *error)
{
	bool passing = result < 0 && (errno == EAGAIN || errno == EINTR);

	if (passing && poll(&(struct pollfd){ .fd = wire->fd, .events = events }, 1, SILENCE_MAX_MS) != 0)
		return 0;
	wire->broken = !passing;
	return error_set(error, ERROR_UNAVAILABLE, "the other node %s while files were on their way",
			 passing ? "fell silent" : "was lost");
}

int wire_flush(Wire *wire, bool all, Error *error)
{
	if (!all && wire->out.size < BURST)
		return 0;
	for (size_t done = 0; done < wire->out.size;) {
		ssize_t sent =
			send(wire->fd, wire->out.data + done, wire->out.size - done, MSG_NOSIGNAL | MSG_DONTWAIT);

		if (sent > 0)
			done += (size_t)sent;
		else if (wait_for(wire, sent, POLLOUT, error) < 0)
			return -1;
	}
	buffer_truncate(&wire->out, 0);
	return 0;
}

const char *wire_read(Wire *wire, size_t size, Error *error)
{
	if (wire->in.size - wire->taken < size && wire->taken > 0)
		buffer_consume(&wire->in, TAKE(wire->taken, 0));
	while (wire->in.size - wire->taken < size) {
		ssize_t got = recv(wire->fd, buffer_reserve(&wire->in, BURST), BURST, MSG_DONTWAIT);

		if (got > 0)
			buffer_commit(&wire->in, (size_t)got);
		else if (wait_for(wire, got, POLLIN, error) < 0)
			return NULL;
	}
	wire->taken += size;
	return buffer_text(&wire->in) + wire->taken - size;
}

int wire_read_number(Wire *wire, size_t width, uint64_t *number, Error *error)
{
	const char *bytes = wire_read(wire, width, error);

	if (!bytes)
		return -1;
	*number = number_read(&(Reader){ .data = bytes, .size = width }, width);
	return 0;
}
