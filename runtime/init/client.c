#include "runtime/init/client.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "src/base/file.h"
#include "src/base/text.h"

/* A client that only looks on must not slow the command down, so past this it misses output. */
#define ONLOOKER_QUEUE_MAX (2 * MIB)

Client *client_new(struct Command *command, int fd, bool is_starter)
{
	Client *client = xmalloc(sizeof(*client));

	*client = (Client){ .command = command, .fd = fd, .is_starter = is_starter };
	return client;
}

void client_free(Client *client)
{
	close_fd(&client->fd);
	buffer_clear(&client->queue);
	free(client);
}

/* False if it has to wait. A client that is gone counts as served: its last packets are still to be read. */
static bool hand_over(const Client *client, struct iovec *parts, size_t count)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };

	return sendmsg(client->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 || (errno != EAGAIN && errno != ENOBUFS);
}

void client_send(Client *client, StreamPacket type, const void *payload, size_t size)
{
	char type_byte = (char)type;
	struct iovec parts[] = { { &type_byte, 1 }, { (void *)payload, size } };

	if (client->fd < 0 || (client->queue.size == 0 && hand_over(client, parts, ARRAY_SIZE(parts))))
		return;
	buffer_put_u32(&client->queue, (uint32_t)size + 1);
	buffer_append_char(&client->queue, type_byte);
	buffer_append(&client->queue, payload, size);
}

void client_send_output(Client *client, bool is_error, const char *data, size_t size)
{
	if (!client->is_starter && (client->skipped > 0 || client->queue.size > ONLOOKER_QUEUE_MAX))
		client->skipped += size;
	else
		client_send(client, is_error ? STREAM_STDERR : STREAM_STDOUT, data, size);
}

void client_flush(Client *client)
{
	Reader rest = { .data = client->queue.data, .size = client->queue.size };

	while (rest.size > 0) {
		Reader next = rest;
		struct iovec packet = { .iov_len = reader_u32(&next) };
		packet.iov_base = (void *)reader_bytes(&next, packet.iov_len);
		if (!hand_over(client, &packet, 1)) {
			buffer_consume(&client->queue, client->queue.size - rest.size);
			return;
		}
		rest = next;
	}
	buffer_clear(&client->queue);
	if (client->skipped > 0) {
		_cleanup_free_ char *note = xasprintf("\nephrun: skipped %s of output that came too fast\n",
						      format_size(TAKE(client->skipped, 0)).text);
		client_send(client, STREAM_STDERR, note, strlen(note));
	}
}

static short poll_now(const Client *client, short events)
{
	struct pollfd watch = { .fd = client->fd, .events = events };

	poll(&watch, 1, 0);
	return watch.revents;
}

bool client_has_room(const Client *client)
{
	return client->fd < 0 || (client->queue.size == 0 && poll_now(client, POLLOUT));
}

int client_receive(Client *client, char packet[CLIENT_PACKET_MAX], StreamPacket *type, Reader *payload)
{
	ssize_t size = recv(client->fd, packet, CLIENT_PACKET_MAX, MSG_DONTWAIT);

	/* A client that left with output unread causes this once, ahead of its STREAM_DETACH. */
	if (size < 0 && errno == ECONNRESET)
		size = recv(client->fd, packet, CLIENT_PACKET_MAX, MSG_DONTWAIT);
	if (size < 0)
		return errno == EAGAIN ? 0 : -1;
	if (size == 0) {
		short state = poll_now(client, POLLRDHUP);
		client->silent = state & POLLRDHUP;
		return state & POLLHUP ? -1 : 0;
	}
	*type = (StreamPacket)(unsigned char)packet[0];
	*payload = (Reader){ .data = packet + 1, .size = (size_t)size - 1 };
	return 1;
}

void client_finish(Client *client, const CommandEnd *end, bool was_refused, size_t unread)
{
	_cleanup_free_ char *packet = xmalloc(CLIENT_PACKET_MAX);
	StreamPacket type;
	Reader payload;

	if (client->fd < 0)
		return;
	/* Closing with packets unread would give the client ECONNRESET ahead of its output. */
	shutdown(client->fd, SHUT_RD);
	while (client_receive(client, packet, &type, &payload) > 0)
		unread += type == STREAM_INPUT ? payload.size : 0;
	uint32_t words[] = { (uint32_t)end->exit_code, (uint32_t)end->signal, end->timed_out, (uint32_t)unread,
			     end->limits_hit != 0 || was_refused };
	client_send(client, STREAM_EXIT, words, sizeof(words));
	close_fd(&client->fd);
}
