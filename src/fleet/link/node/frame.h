/* A frame: one message of a channel. It is "eph", the protocol, the members below in network order, and a payload. */
#pragma once

#include "src/base/buffer.h"

typedef enum FrameType {
	FRAME_OPEN = 1, /* the kind of its stream, as one byte, and the method */
	/* These three are packets, numbered by `sequence` from 0. */
	FRAME_DATA,
	FRAME_END, /* no more data will come */
	FRAME_CLOSE, /* nor is any wanted */
	FRAME_PROBE, /* follows the packets on their way: `sequence` of them have been sent */
	FRAME_ACK,
	FRAME_RESEND, /* from `sequence` on, which went missing in the sender's `round` */
	FRAME_RESET, /* `sequence` is a ResetCause */
} FrameType;

typedef enum ResetCause {
	RESET_UNKNOWN,
	RESET_FULL,
	RESET_BROKEN,
} ResetCause;

typedef struct Frame {
	FrameType type;
	bool from_opener;
	bool wants_ack;
	uint64_t channel;
	uint64_t round; /* how often its sender has gone back */
	uint64_t sequence;
	uint64_t taken; /* how many packets its sender has passed on */
	const char *payload;
	size_t size;
} Frame;

void frame_write(Buffer *out, const Frame *frame);
/* The payload lies within @data. */
bool frame_parse(const char *data, size_t size, Frame *frame);
