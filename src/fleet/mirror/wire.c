#include "src/fleet/mirror/wire.h"

#include <poll.h>
#include <sys/socket.h>

#include "src/fleet/mirror/entry.h"

/* What a byte makes up for, so a peer must keep up 10 kB a second. */
#define BYTE_US 100
#define BURST (256 * KIB)

void wire_clear(Wire *wire)
{
	buffer_clear(&wire->out);
	buffer_clear(&wire->in);
}

static size_t moved(Wire *wire, ssize_t bytes)
{
	wire->owed_us = MAX(wire->owed_us - bytes * BYTE_US, 0);
	return (size_t)bytes;
}

/* After a call that gave @result and moved nothing. */
static int wait_for(Wire *wire, ssize_t result, short events, Error *error)
{
	bool passing = result < 0 && (errno == EAGAIN || errno == EINTR);

	if (passing && wire->owed_us < WIRE_OWED_MAX_US) {
		int64_t began_us = monotonic_us();

		(void)poll(&(struct pollfd){ .fd = wire->fd, .events = events }, 1,
			   (int)((WIRE_OWED_MAX_US - wire->owed_us) / 1000) + 1);
		wire->owed_us += monotonic_us() - began_us;
		return 0;
	}
	wire->broken = !passing;
	return error_set(error, ERROR_UNAVAILABLE, "the other node %s while files were on their way",
			 passing ? "was silent or too slow" : "was lost");
}

int wire_flush(Wire *wire, bool all, Error *error)
{
	if (!all && wire->out.size < BURST)
		return 0;
	for (size_t done = 0; done < wire->out.size;) {
		ssize_t sent =
			send(wire->fd, wire->out.data + done, wire->out.size - done, MSG_NOSIGNAL | MSG_DONTWAIT);

		if (sent > 0)
			done += moved(wire, sent);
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
			buffer_commit(&wire->in, moved(wire, got));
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
