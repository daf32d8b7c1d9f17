/* What another node sends: frames, which must keep a channel within its window, and its advertisement. */
#include <poll.h>

#include "src/fleet/link/advert.h"
#include "src/fleet/link/node/channel.h"
#include "src/fleet/link/protocol.h"
#include "tests/fuzz/fuzz.h"

#define WINDOW 64

static void check_frame(_unused_ Channel *channel, const Frame *frame)
{
	_cleanup_(buffer_clear) Buffer data = { 0 };
	Frame again;

	frame_write(&data, frame);
	REQUIRE(frame_parse(data.data, data.size, &again));
	REQUIRE(again.type == frame->type && again.sequence == frame->sequence && again.size == frame->size);
}

/* Each comes after its size, as one byte. */
static void take_frames(Buffer *input)
{
	Reader reader = { .data = input->data, .size = input->size };
	Channel channel;
	int ends[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0 && write(ends[0], "sent", 4) == 4);
	channel_init(&channel, ends[1], 2, true, WINDOW, check_frame);
	for (const unsigned char *size; !channel.finished && (size = reader_bytes(&reader, 1));) {
		const char *data = reader_bytes(&reader, *size);
		Frame frame;

		REQUIRE(channel_pump(&channel, POLLIN));
		if (data && frame_parse(data, *size, &frame) && !channel_receive(&channel, &frame))
			break;
		REQUIRE(channel.in.bytes < WINDOW + UINT8_MAX && channel.out.first <= channel.out.end);
	}
	channel_clear(&channel);
	close_fd(&ends[0]);
}

static void take_advert(const Buffer *input)
{
	Error ignored;
	_cleanup_json_ Json *advert = json_parse(buffer_text(input), input->size, &ignored);
	_cleanup_(node_clear) Node node = { 0 };

	advert_read(advert, &node);
	REQUIRE(node.pressure >= 0 && node.pressure <= PRESSURE_MAX && node.warm.count <= ADVERT_ITEMS_MAX);
	REQUIRE(node.reserved.memory_bytes >= 0 && node.capacity.cpu_millis <= AMOUNT_MAX);
	_cleanup_json_ Json *again = advert_write(&node);
	REQUIRE(json_written_size(again) < 60 * KIB);
}

void fuzz_link(Buffer *input)
{
	if (fuzz_choice(input) % 2 == 0)
		take_frames(input);
	else
		take_advert(input);
}
