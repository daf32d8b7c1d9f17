#include "src/fleet/link/node/channel.h"

#include <poll.h>
#include <string.h>

#include "src/base/file.h"
#include "src/fleet/link/protocol.h"

/* So that one busy socket does not starve the rest. */
#define READS_AT_ONCE 16

struct Packet {
	STAILQ_ENTRY(Packet) link;
	FrameType type;
	size_t size;
	char data[];
};

static Packet *queue_push(PacketQueue *queue, FrameType type, const char *data, size_t size)
{
	Packet *packet = xmalloc(sizeof(Packet) + size);

	packet->type = type;
	packet->size = size;
	if (size > 0)
		memcpy(packet->data, data, size);
	STAILQ_INSERT_TAIL(&queue->packets, packet, link);
	queue->end++;
	queue->bytes += size;
	return packet;
}

static void queue_drop_until(PacketQueue *queue, uint64_t first)
{
	for (Packet *packet; queue->first < first && (packet = STAILQ_FIRST(&queue->packets)); queue->first++) {
		STAILQ_REMOVE_HEAD(&queue->packets, link);
		queue->bytes -= packet->size;
		free(packet);
	}
}

static bool has_room(const Channel *channel, const PacketQueue *queue)
{
	return queue->bytes < channel->window_bytes && queue->end - queue->first < CHANNEL_WINDOW_PACKETS;
}

void channel_init(Channel *channel, int socket, uint64_t id, bool is_opener, size_t window_bytes, FrameSender *send)
{
	*channel = (Channel){
		.socket = socket, .id = id, .is_opener = is_opener, .window_bytes = window_bytes, .send = send
	};
	STAILQ_INIT(&channel->out.packets);
	STAILQ_INIT(&channel->in.packets);
}

void channel_clear(Channel *channel)
{
	char rest[4 * KIB];

	queue_drop_until(&channel->out, UINT64_MAX);
	queue_drop_until(&channel->in, UINT64_MAX);
	/* With input left unread, its peer would get ECONNRESET ahead of our last words. */
	if (shutdown(channel->socket, SHUT_RDWR) == 0)
		for (size_t i = 0; i < CHANNEL_WINDOW_PACKETS; i++)
			if (recv(channel->socket, rest, sizeof(rest), MSG_DONTWAIT) <= 0)
				break;
	close_fd(&channel->socket);
}

static void send_frame(Channel *channel, Frame frame)
{
	frame.channel = channel->id;
	frame.from_opener = channel->is_opener;
	frame.taken = channel->told = channel->in.first;
	channel->untold_bytes = 0;
	channel->send(channel, &frame);
}

static void send_packet(Channel *channel, const Packet *packet, uint64_t sequence)
{
	send_frame(channel, (Frame){ .type = packet->type,
				     .round = channel->round,
				     .sequence = sequence,
				     .payload = packet->data,
				     .size = packet->size });
}

static void send_new(Channel *channel, FrameType type, const char *data, size_t size)
{
	const Packet *packet = queue_push(&channel->out, type, data, size);

	send_packet(channel, packet, channel->out.end - 1);
}

void channel_acknowledge(Channel *channel)
{
	send_frame(channel, (Frame){ .type = FRAME_ACK });
}

void channel_probe(Channel *channel)
{
	send_frame(channel, (Frame){ .type = FRAME_PROBE,
				     .round = channel->round,
				     .sequence = channel->out.end,
				     .wants_ack = channel_awaits_ack(channel) });
}

int channel_events(const Channel *channel)
{
	int events = (channel->in.first < channel->in.end ? POLLOUT : 0) |
		     (!channel->ended && has_room(channel, &channel->out) ? POLLIN : 0);

	/* A hang-up is reported unasked, and again and again. */
	if (events == 0 && channel->hung_up && (channel->closing || !has_room(channel, &channel->out)))
		return -1;
	return events;
}

/* False if the socket is full. */
static bool write_packet(Channel *channel, const Packet *packet)
{
	while (!channel->deaf && channel->written < packet->size) {
		ssize_t size = send(channel->socket, packet->data + channel->written, packet->size - channel->written,
				    MSG_DONTWAIT | MSG_NOSIGNAL);

		if (size >= 0)
			channel->written += (size_t)size;
		else if (errno == EAGAIN)
			return false;
		else if (errno != EINTR)
			channel->deaf = true;
	}
	channel->written = 0;
	return true;
}

static void deliver(Channel *channel)
{
	while (channel->in.first < channel->in.end) {
		const Packet *packet = STAILQ_FIRST(&channel->in.packets);

		if (!write_packet(channel, packet))
			break;
		if (packet->type == FRAME_END)
			shutdown(channel->socket, SHUT_WR);
		channel->finished |= packet->type == FRAME_CLOSE;
		channel->untold_bytes += packet->size;
		queue_drop_until(&channel->in, channel->in.first + 1);
	}
	if (channel->finished || channel->untold_bytes >= channel->window_bytes / 4 ||
	    channel->in.first - channel->told >= CHANNEL_WINDOW_PACKETS / 4)
		channel_acknowledge(channel);
}

static bool collect(Channel *channel)
{
	static char data[PACKET_MAX];

	for (int i = 0; i < READS_AT_ONCE && !channel->ended && has_room(channel, &channel->out); i++) {
		struct msghdr header = { .msg_iov = &(struct iovec){ data, sizeof(data) }, .msg_iovlen = 1 };
		ssize_t size = recvmsg(channel->socket, &header, MSG_DONTWAIT);

		/* ECONNRESET comes once, and what was sent before it is still to be had. */
		if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET))
			break;
		if (header.msg_flags & MSG_TRUNC)
			return false;
		channel->ended = size <= 0;
		send_new(channel, channel->ended ? FRAME_END : FRAME_DATA, data, (size_t)MAX(size, 0));
	}
	return true;
}

bool channel_pump(Channel *channel, int happened)
{
	channel->hung_up |= (happened & (POLLHUP | POLLERR | POLLNVAL)) != 0;
	deliver(channel);
	if (channel->finished)
		return true;
	if (happened & ~POLLOUT && !collect(channel))
		return false;
	if (channel->ended && channel->hung_up && !channel->closing && has_room(channel, &channel->out)) {
		channel->closing = true;
		send_new(channel, FRAME_CLOSE, NULL, 0);
	}
	return true;
}

static void report_gap(Channel *channel, const Frame *frame)
{
	/* Once for a run of packets; a probe asks anew, as the request may be lost too. */
	if (frame->type != FRAME_PROBE && channel->asked_round == frame->round + 1)
		return;
	channel->asked_round = frame->round + 1;
	send_frame(channel, (Frame){ .type = FRAME_RESEND, .round = frame->round, .sequence = channel->in.end });
}

static void resend(Channel *channel, uint64_t from)
{
	uint64_t sequence = channel->out.first;
	const Packet *packet;

	channel->round++;
	STAILQ_FOREACH(packet, &channel->out.packets, link)
	if (sequence++ >= from)
		send_packet(channel, packet, sequence - 1);
}

bool channel_receive(Channel *channel, const Frame *frame)
{
	if (frame->taken > channel->out.end)
		return false;
	queue_drop_until(&channel->out, frame->taken);
	channel->finished |= channel->closing && !channel_awaits_ack(channel);
	if (frame->type == FRAME_RESEND && frame->round == channel->round)
		resend(channel, frame->sequence);
	if (frame->type < FRAME_DATA || frame->type > FRAME_PROBE)
		return true;
	if (frame->sequence > channel->in.end) {
		report_gap(channel, frame);
	} else if (frame->type == FRAME_PROBE) {
		if (frame->wants_ack)
			channel_acknowledge(channel);
	} else if (frame->sequence == channel->in.end) {
		if (!has_room(channel, &channel->in))
			return false;
		queue_push(&channel->in, frame->type, frame->payload, frame->size);
		deliver(channel);
	}
	return true;
}
