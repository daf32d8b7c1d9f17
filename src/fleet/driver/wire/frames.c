#include "src/fleet/driver/wire/frames.h"

#include <poll.h>
#include <sys/socket.h>

#include "src/base/file.h"
#include "src/base/text.h"

#define HEADER_SIZE (2 * sizeof(uint32_t))

void channel_close(Channel *channel)
{
	close_fd(&channel->fd);
	buffer_clear(&channel->in);
	buffer_clear(&channel->out);
	channel->taken = 0;
}

static int await(const Channel *channel, short events, Error *error)
{
	struct pollfd wanted = { .fd = channel->fd, .events = events };

	if (channel->patience_ms == 0 || TEMP_FAILURE_RETRY(poll(&wanted, 1, channel->patience_ms)) != 0)
		return 0;
	return error_set(error, ERROR_UNAVAILABLE, "the guest has not answered for %s",
			 format_duration(channel->patience_ms).text);
}

static int gone(Error *error)
{
	return error_set(error, ERROR_UNAVAILABLE, "the guest has ended");
}

int channel_flush(Channel *channel, Error *error)
{
	for (size_t done = 0; done < channel->out.size;) {
		size_t size = MIN(channel->out.size - done, FRAME_CHUNK / 2);

		if (await(channel, POLLOUT, error) < 0)
			return -1;
		ssize_t wrote = TEMP_FAILURE_RETRY(write(channel->fd, channel->out.data + done, size));
		if (wrote < 0) {
			buffer_truncate(&channel->out, 0);
			return gone(error);
		}
		done += (size_t)wrote;
	}
	buffer_truncate(&channel->out, 0);
	return 0;
}

int channel_queue(Channel *channel, FrameType type, const void *data, size_t size, Error *error)
{
	if (size > FRAME_MAX)
		return error_set(error, ERROR_LIMIT, "a message to a guest takes at most %s",
				 format_size(FRAME_MAX).text);
	buffer_put_u32(&channel->out, type);
	buffer_put_u32(&channel->out, (uint32_t)size);
	buffer_append(&channel->out, data ?: "", size);
	return channel->out.size >= FRAME_CHUNK ? channel_flush(channel, error) : 0;
}

int channel_send(Channel *channel, FrameType type, const void *data, size_t size, Error *error)
{
	return channel_queue(channel, type, data, size, error) < 0 ? -1 : channel_flush(channel, error);
}

int channel_send_numbers(Channel *channel, FrameType type, const uint32_t *numbers, size_t count, Error *error)
{
	return channel_send(channel, type, numbers, count * sizeof(*numbers), error);
}

int channel_send_failure(Channel *channel, const Error *failure)
{
	_cleanup_(buffer_clear) Buffer payload = { 0 };
	Error ignored;

	buffer_put_string(&payload, failure->message);
	channel_send(channel, FRAME_FAILED, payload.data, payload.size, &ignored);
	return -1;
}

int channel_fill(Channel *channel, Error *error)
{
	buffer_consume(&channel->in, TAKE(channel->taken, 0));
	if (await(channel, POLLIN, error) < 0)
		return -1;
	ssize_t got = TEMP_FAILURE_RETRY(read(channel->fd, buffer_reserve(&channel->in, FRAME_CHUNK), FRAME_CHUNK));
	if (got <= 0)
		return gone(error);
	buffer_commit(&channel->in, (size_t)got);
	return 0;
}

int channel_next(Channel *channel, Frame *frame, Error *error)
{
	Reader rest = { .data = buffer_text(&channel->in) + channel->taken, .size = channel->in.size - channel->taken };
	uint32_t type = reader_u32(&rest);
	uint32_t size = reader_u32(&rest);

	if (rest.failed)
		return 0;
	if (size > FRAME_MAX)
		return error_set(error, ERROR_UNAVAILABLE, "the guest sent a message of over %s",
				 format_size(FRAME_MAX).text);
	if (rest.size < size)
		return 0;
	*frame = (Frame){ type, { .data = rest.data, .size = size } };
	channel->taken += HEADER_SIZE + size;
	return 1;
}

int channel_expect(Channel *channel, Frame *frame, Error *error)
{
	int got;

	while ((got = channel_next(channel, frame, error)) == 0)
		if (channel_fill(channel, error) < 0)
			return -1;
	return MIN(got, 0);
}

int frame_to_error(Frame *frame, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (frame->type != FRAME_FAILED)
		return error_set(error, ERROR_UNAVAILABLE, "the guest sent a malformed message");
	_cleanup_free_ char *start = xstrndup(reader_string(&frame->payload), 700);
	text_append_escaped(&text, start);
	return error_set(error, ERROR_FAILED, "%s", buffer_text(&text));
}

typedef struct Flow {
	int from; /* -1 once it has ended */
	int to;
	Buffer *held;
} Flow;

static void advance(Flow *flow)
{
	Buffer *held = flow->held;
	ssize_t size = held->size > 0 ? send(flow->to, held->data, held->size, MSG_DONTWAIT | MSG_NOSIGNAL)
				      : recv(flow->from, buffer_reserve(held, FRAME_CHUNK), FRAME_CHUNK, MSG_DONTWAIT);

	if (size < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (size <= 0) {
		shutdown(flow->to, SHUT_WR);
		flow->from = -1;
	} else if (held->size > 0) {
		buffer_consume(held, (size_t)size);
	} else {
		buffer_commit(held, (size_t)size);
	}
}

void channel_splice(Channel *channel, int socket)
{
	Flow flows[] = { { channel->fd, socket, &channel->in }, { socket, channel->fd, &channel->out } };
	struct pollfd events[ARRAY_SIZE(flows)];

	buffer_consume(&channel->in, TAKE(channel->taken, 0));
	while (flows[0].from >= 0 || flows[1].from >= 0) {
		for (size_t i = 0; i < ARRAY_SIZE(flows); i++)
			events[i] = flows[i].from >= 0 && flows[i].held->size > 0
					    ? (struct pollfd){ .fd = flows[i].to, .events = POLLOUT }
					    : (struct pollfd){ .fd = flows[i].from, .events = POLLIN };
		if (TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1)) < 0)
			return;
		for (size_t i = 0; i < ARRAY_SIZE(flows); i++)
			if (events[i].revents)
				advance(&flows[i]);
		/* Nobody is left at the far end of the channel to hear more. */
		if (flows[0].from < 0 && poll(&(struct pollfd){ .fd = channel->fd }, 1, 0) > 0)
			return;
	}
}
