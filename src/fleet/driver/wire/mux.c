#include "src/fleet/driver/wire/mux.h"

#include <poll.h>
#include <sys/socket.h>

#include "src/base/file.h"

#define PACKET_MAX (64 * KIB)
#define WINDOW ((int64_t)(256 * KIB))
/* What a socket still holds when it is closed goes out beyond the window. */
#define SLACK ((int64_t)MIB)
/* With this much unsent, channels are not read; with four times as much, nor is the stream. */
#define BACKLOG MIB

typedef enum PacketType {
	PACKET_OPEN = 1,
	PACKET_DATA,
	PACKET_CREDIT, /* u32 bytes that were passed on */
	PACKET_END, /* no more DATA */
	PACKET_CLOSE, /* nor is any wanted */
} PacketType;

static void put(Mux *mux, uint32_t id, PacketType type, const void *data, size_t size)
{
	buffer_put_u32(&mux->out, id);
	buffer_put_u32(&mux->out, type);
	buffer_put_u32(&mux->out, (uint32_t)size);
	buffer_append(&mux->out, data ?: "", size);
}

static void drop(MuxChannel *channel)
{
	close_fd(&channel->fd);
	buffer_clear(&channel->pending);
}

void mux_clear(Mux *mux)
{
	ARRAY_FOREACH(channel, mux)
		drop(channel);
	free(TAKE_POINTER(mux->items));
	mux->count = mux->capacity = 0;
	buffer_clear(&mux->in);
	buffer_clear(&mux->out);
}

static void enter(Mux *mux, uint32_t id, int fd)
{
	/* The kernel doubles this, and it must stay below SLACK. */
	const int room = 128 * KIB;

	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
	*ARRAY_PUSH(mux) = (MuxChannel){ .id = id, .fd = fd, .credit = WINDOW };
}

void mux_add(Mux *mux, int fd)
{
	if (mux->count >= MUX_CHANNELS_MAX) {
		close(fd);
		return;
	}
	enter(mux, ++mux->last_id, fd);
	put(mux, mux->last_id, PACKET_OPEN, NULL, 0);
}

static MuxChannel *find(const Mux *mux, uint32_t id)
{
	ARRAY_FOREACH(channel, mux)
		if (channel->id == id && channel->fd >= 0)
			return channel;
	return NULL;
}

static void deliver(Mux *mux, MuxChannel *channel)
{
	Buffer *pending = &channel->pending;
	ssize_t sent = pending->size ? send(channel->fd, pending->data, pending->size, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;

	if (sent < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	const uint32_t passed = (uint32_t)(sent < 0 ? pending->size : (size_t)sent);
	buffer_consume(pending, passed);
	if (passed > 0 && !channel->peer_closed)
		put(mux, channel->id, PACKET_CREDIT, &passed, sizeof(passed));
	if (pending->size == 0 && channel->peer_closed)
		drop(channel);
	else if (pending->size == 0 && channel->peer_ended)
		shutdown(channel->fd, SHUT_WR);
}

static void collect(Mux *mux, MuxChannel *channel, bool hung_up)
{
	char data[PACKET_MAX];

	do {
		size_t wanted = hung_up ? sizeof(data) : (size_t)MIN(channel->credit, (int64_t)sizeof(data));
		ssize_t got = recv(channel->fd, data, wanted, MSG_DONTWAIT);

		if (got < 0 && !hung_up && (errno == EAGAIN || errno == EINTR))
			return;
		if (got <= 0) {
			put(mux, channel->id, hung_up ? PACKET_CLOSE : PACKET_END, NULL, 0);
			channel->read_ended = true;
			if (hung_up)
				drop(channel);
			return;
		}
		channel->credit -= got;
		put(mux, channel->id, PACKET_DATA, data, (size_t)got);
	} while (hung_up);
}

static int malformed(Error *error)
{
	return error_set(error, ERROR_UNAVAILABLE, "the guest sent a malformed packet");
}

static int act(Mux *mux, uint32_t id, uint32_t type, Reader payload, Error *error)
{
	MuxChannel *channel = find(mux, id);

	if (type < PACKET_OPEN || type > PACKET_CLOSE || (type == PACKET_OPEN && (channel || !mux->open)))
		return malformed(error);
	if (type == PACKET_OPEN) {
		int fd = mux->open(mux->context);

		if (fd < 0)
			put(mux, id, PACKET_CLOSE, NULL, 0);
		else
			enter(mux, id, fd);
	}
	if (!channel)
		return 0;
	if (type == PACKET_CREDIT) {
		channel->credit += reader_u32(&payload);
		return payload.failed || channel->credit > WINDOW ? malformed(error) : 0;
	}
	if (type == PACKET_DATA && (int64_t)(channel->pending.size + payload.size) > WINDOW + SLACK)
		return malformed(error);
	if (type == PACKET_DATA)
		buffer_append(&channel->pending, payload.data, payload.size);
	channel->peer_ended |= type == PACKET_END;
	channel->peer_closed |= type == PACKET_CLOSE;
	deliver(mux, channel);
	return 0;
}

int mux_digest(Mux *mux, Error *error)
{
	Reader whole = { .data = buffer_text(&mux->in), .size = mux->in.size };

	for (;;) {
		Reader rest = whole;
		uint32_t id = reader_u32(&rest);
		uint32_t type = reader_u32(&rest);
		uint32_t size = reader_u32(&rest);

		if (size > PACKET_MAX)
			return malformed(error);
		const char *data = reader_bytes(&rest, size);
		if (rest.failed)
			break;
		if (act(mux, id, type, (Reader){ .data = data, .size = size }, error) < 0)
			return -1;
		whole = rest;
	}
	buffer_consume(&mux->in, mux->in.size - whole.size);
	return 0;
}

static int exchange(Mux *mux, bool readable, bool writable, Error *error)
{
	ssize_t size = writable ? write(mux->output, mux->out.data, mux->out.size) : 0;

	if (size > 0)
		buffer_consume(&mux->out, (size_t)size);
	if (size >= 0 && readable) {
		size = read(mux->input, buffer_reserve(&mux->in, 2 * PACKET_MAX), 2 * PACKET_MAX);
		if (size == 0)
			return error_set(error, ERROR_UNAVAILABLE, "the guest has ended");
		buffer_commit(&mux->in, (size_t)MAX(size, 0));
	}
	if (size < 0 && errno != EAGAIN && errno != EINTR)
		return error_set(error, ERROR_UNAVAILABLE, "the guest has ended");
	return mux_digest(mux, error);
}

static void sweep(Mux *mux)
{
	for (size_t i = mux->count; i-- > 0;)
		if (mux->items[i].fd < 0)
			mux->items[i] = mux->items[--mux->count];
}

static struct pollfd interest(const Mux *mux, const MuxChannel *channel)
{
	bool reads = !channel->read_ended && !channel->peer_closed && channel->credit > 0 && mux->out.size < BACKLOG;

	return (struct pollfd){ .fd = channel->fd,
				.events = (short)((reads ? POLLIN : 0) | (channel->pending.size ? POLLOUT : 0)) };
}

int mux_run(Mux *mux, const int *others, size_t count, Error *error)
{
	for (;;) {
		sweep(mux);
		size_t channels = mux->count;
		_cleanup_free_ struct pollfd *events = xcalloc(channels + 2 + count, sizeof(*events));
		struct pollfd *stream = events + channels;

		for (size_t i = 0; i < channels; i++)
			events[i] = interest(mux, &mux->items[i]);
		stream[0] = (struct pollfd){ .fd = mux->out.size < 4 * BACKLOG ? mux->input : -1, .events = POLLIN };
		stream[1] = (struct pollfd){ .fd = mux->out.size > 0 ? mux->output : -1, .events = POLLOUT };
		for (size_t i = 0; i < count; i++)
			stream[2 + i] = (struct pollfd){ .fd = others[i], .events = POLLIN };
		if (TEMP_FAILURE_RETRY(poll(events, channels + 2 + count, -1)) < 0)
			return error_errno(error, "cannot wait for the guest");
		for (size_t i = 0; i < channels; i++) {
			if (events[i].revents & POLLOUT)
				deliver(mux, &mux->items[i]);
			if (events[i].revents & ~POLLOUT && mux->items[i].fd >= 0)
				collect(mux, &mux->items[i], events[i].revents & (POLLHUP | POLLERR));
		}
		if (exchange(mux, stream[0].revents, stream[1].revents, error) < 0)
			return -1;
		for (size_t i = 0; i < count; i++)
			if (stream[2 + i].revents)
				return (int)i;
	}
}
