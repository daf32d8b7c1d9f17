#include "src/fleet/link/node/frame.h"

#include <endian.h>
#include <string.h>

#include "src/fleet/link/protocol.h"

enum {
	FLAG_FROM_OPENER = 1,
	FLAG_WANTS_ACK = 2,
};

static const char magic[] = { 'e', 'p', 'h', FLEET_PROTOCOL };

void frame_write(Buffer *out, const Frame *frame)
{
	buffer_append(out, magic, sizeof(magic));
	buffer_put_u32(out, htobe32(frame->type));
	buffer_put_u32(out,
		       htobe32((frame->from_opener ? FLAG_FROM_OPENER : 0) | (frame->wants_ack ? FLAG_WANTS_ACK : 0)));
	buffer_put_u64(out, htobe64(frame->channel));
	buffer_put_u64(out, htobe64(frame->round));
	buffer_put_u64(out, htobe64(frame->sequence));
	buffer_put_u64(out, htobe64(frame->taken));
	if (frame->size > 0)
		buffer_append(out, frame->payload, frame->size);
}

bool frame_parse(const char *data, size_t size, Frame *frame)
{
	Reader reader = { .data = data, .size = size };
	const char *start = reader_bytes(&reader, sizeof(magic));
	uint32_t type = be32toh(reader_u32(&reader));
	uint32_t flags = be32toh(reader_u32(&reader));

	frame->channel = be64toh(reader_u64(&reader));
	frame->round = be64toh(reader_u64(&reader));
	frame->sequence = be64toh(reader_u64(&reader));
	frame->taken = be64toh(reader_u64(&reader));
	if (reader.failed || memcmp(start, magic, sizeof(magic)) != 0 || type < FRAME_OPEN || type > FRAME_RESET)
		return false;
	frame->type = (FrameType)type;
	frame->from_opener = flags & FLAG_FROM_OPENER;
	frame->wants_ack = flags & FLAG_WANTS_ACK;
	frame->payload = reader.data;
	frame->size = reader.size;
	return frame->size <= PACKET_MAX && (frame->size > 0) == (type == FRAME_OPEN || type == FRAME_DATA);
}
