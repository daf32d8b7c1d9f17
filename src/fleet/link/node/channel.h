/*
 * A channel joins a local socket to one on another node. NATS keeps messages in order but drops those that are on
 * their way when a connection breaks, so a packet is kept until the other end has passed it on, and sent again if that
 * end finds a gap. A window bounds what is kept, which is the back-pressure. This file knows neither NATS nor time.
 */
#pragma once

#include <sys/queue.h>

#include "src/fleet/link/node/frame.h"

#define CHANNEL_WINDOW_PACKETS 512

typedef struct Packet Packet;

typedef struct PacketQueue {
	STAILQ_HEAD(, Packet) packets;
	uint64_t first; /* the number of the first */
	uint64_t end;
	size_t bytes;
} PacketQueue;

typedef struct Channel Channel;
typedef void FrameSender(Channel *channel, const Frame *frame);

struct Channel {
	int socket;
	uint64_t id;
	bool is_opener;
	size_t window_bytes;
	FrameSender *send;

	PacketQueue out;
	uint64_t round;
	bool ended; /* the socket has given its last */
	bool hung_up;
	bool closing;

	PacketQueue in;
	size_t written; /* of the first packet */
	uint64_t told; /* `in.first`, as the other end last heard it */
	size_t untold_bytes;
	uint64_t asked_round; /* 1 more than the round in which a gap was last reported */
	bool deaf; /* the socket takes no more */

	bool finished; /* both ends are done with it */
};

/* Takes over @socket. The channel must not move. */
void channel_init(Channel *channel, int socket, uint64_t id, bool is_opener, size_t window_bytes, FrameSender *send);
void channel_clear(Channel *channel);

/* What to poll its socket for; -1 for not at all. */
int channel_events(const Channel *channel);
/* These two give false if an end has broken the rules. */
bool channel_pump(Channel *channel, int happened);
bool channel_receive(Channel *channel, const Frame *frame);
/* Lets the other end find what was lost, and know that this one lives. */
void channel_probe(Channel *channel);
void channel_acknowledge(Channel *channel);

static inline bool channel_awaits_ack(const Channel *channel)
{
	return channel->out.first < channel->out.end;
}
