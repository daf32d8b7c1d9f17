/* The fleet's channels over a wire that drops and repeats frames, and the messages and parcels that they carry. */
#include <poll.h>

#include "src/base/text.h"
#include "src/fleet/link/message.h"
#include "src/fleet/link/node/channel.h"
#include "src/fleet/link/parcel.h"
#include "src/fleet/link/protocol.h"
#include "tests/unit/unit.h"

#define WINDOW (256 * KIB)
#define STEPS_MAX 100000

/* A channel, its user's socket, and the frames on their way to it. */
typedef struct Side {
	Channel channel;
	int user;
	struct {
		Buffer *items;
		size_t count;
		size_t capacity;
	} arriving;
} Side;

static Side sides[2];
static uint64_t dice;
static unsigned loss_percent;

static unsigned roll(unsigned sides_of_die)
{
	dice = dice * UINT64_C(6364136223846793005) + 1;
	return (unsigned)(dice >> 33) % sides_of_die;
}

static void transmit(Channel *channel, const Frame *frame)
{
	Side *to = &sides[channel == &sides[0].channel];

	if (roll(100) < loss_percent)
		return;
	for (int copies = roll(100) < loss_percent ? 2 : 1; copies > 0; copies--)
		frame_write(ARRAY_PUSH(&to->arriving), frame);
}

static void connect_sides(int type, unsigned loss)
{
	dice = loss;
	loss_percent = loss;
	for (size_t i = 0; i < 2; i++) {
		int ends[2];

		ck_assert_int_eq(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends), 0);
		sides[i] = (Side){ .user = ends[0] };
		channel_init(&sides[i].channel, ends[1], 2, i == 0, WINDOW, transmit);
	}
}

static void clear_sides(void)
{
	for (size_t i = 0; i < 2; i++) {
		ARRAY_FOREACH(data, &sides[i].arriving)
			buffer_clear(data);
		free(sides[i].arriving.items);
		channel_clear(&sides[i].channel);
		close_fd(&sides[i].user);
	}
}

static void step(void)
{
	static size_t steps;

	ck_assert_uint_lt(++steps, STEPS_MAX);
	for (Side *side = sides; side < sides + 2; side++) {
		ARRAY_FOREACH(data, &side->arriving) {
			Frame frame;

			if (!frame_parse(data->data, data->size, &frame) || !channel_receive(&side->channel, &frame))
				ck_abort_msg("an honest frame was refused");
			buffer_clear(data);
		}
		side->arriving.count = 0;
		struct pollfd socket = { .fd = side->channel.socket, .events = (short)channel_events(&side->channel) };
		if (socket.events >= 0 && !side->channel.finished && poll(&socket, 1, 0) > 0)
			ck_assert(channel_pump(&side->channel, socket.revents));
		if (steps % 4 == 0)
			channel_probe(&side->channel);
	}
}

static ssize_t receive_next(int socket, void *data, size_t size)
{
	ssize_t got;

	while ((got = read(socket, data, size)) < 0 && errno == EAGAIN)
		step();
	return got;
}

START_TEST(packets_arrive_once_whole_and_in_order_both_ways)
{
	static uint32_t packet[PACKET_MAX / sizeof(uint32_t)];
	const uint32_t total = 700;
	uint32_t sent[2] = { 0 };
	uint32_t got[2] = { 0 };

	connect_sides(SOCK_SEQPACKET, 10);
	while (got[0] < total || got[1] < total) {
		for (size_t i = 0; i < 2; i++) {
			for (ssize_t size; (size = read(sides[i].user, packet, sizeof(packet))) > 0; got[i]++) {
				ck_assert_uint_eq(packet[0], got[i]);
				ck_assert_uint_eq(packet[1], size);
			}
			for (; sent[i] < total; sent[i]++) {
				packet[0] = sent[i];
				packet[1] = sent[i] % 100 == 0 ? (uint32_t)PACKET_MAX : 8 + roll(100);
				if (write(sides[i].user, packet, packet[1]) < 0)
					break;
			}
		}
		step();
	}
	close_fd(&sides[0].user);
	ck_assert_int_eq(receive_next(sides[1].user, packet, sizeof(packet)), 0);
	while (!sides[0].channel.finished || !sides[1].channel.finished)
		step();
	clear_sides();
}
END_TEST

START_TEST(a_reader_that_stops_holds_the_writer_back_and_a_half_close_is_passed_on)
{
	static char block[32 * KIB];
	size_t sent = 0;
	size_t got = 0;
	ssize_t size;

	connect_sides(SOCK_STREAM, 5);
	for (int i = 0; i < 300; i++) {
		while ((size = write(sides[0].user, block, sizeof(block))) > 0)
			sent += (size_t)size;
		step();
	}
	ck_assert_uint_ge(sent, WINDOW);
	ck_assert_uint_le(sides[0].channel.out.bytes, WINDOW + PACKET_MAX);
	ck_assert_uint_le(sides[1].channel.in.bytes, WINDOW + PACKET_MAX);
	ck_assert_int_lt(write(sides[0].user, block, sizeof(block)), 0);
	ck_assert_int_eq(shutdown(sides[0].user, SHUT_WR), 0);
	while ((size = receive_next(sides[1].user, block, sizeof(block))) > 0)
		got += (size_t)size;
	ck_assert_uint_eq(got, sent);
	ck_assert_int_eq(write(sides[1].user, "answer", 6), 6);
	close_fd(&sides[1].user);
	ck_assert_int_eq(receive_next(sides[0].user, block, sizeof(block)), 6);
	ck_assert_int_eq(receive_next(sides[0].user, block, sizeof(block)), 0);
	clear_sides();
}
END_TEST

/* As init does at the end of a command. */
START_TEST(last_words_arrive_from_one_who_has_left_input_unread)
{
	char word[8];

	connect_sides(SOCK_SEQPACKET, 0);
	ck_assert_int_eq(write(sides[0].user, "input", 5), 5);
	while (sides[1].channel.in.first == 0)
		step();
	ck_assert_int_eq(write(sides[1].user, "exit", 4), 4);
	close_fd(&sides[1].user);
	ck_assert_int_eq(write(sides[0].user, "more", 4), 4);
	ck_assert_int_eq(receive_next(sides[0].user, word, sizeof(word)), 4);
	ck_assert_mem_eq(word, "exit", 4);
	clear_sides();
}
END_TEST

START_TEST(a_peer_that_ignores_the_window_is_refused)
{
	static char block[PACKET_MAX];
	Frame frame = { .type = FRAME_DATA, .payload = block, .size = sizeof(block) };

	connect_sides(SOCK_STREAM, 100);
	ck_assert(!channel_receive(&sides[1].channel, &(Frame){ .type = FRAME_ACK, .taken = 1 }));
	while (channel_receive(&sides[1].channel, &frame))
		ck_assert_uint_lt(++frame.sequence, CHANNEL_WINDOW_PACKETS);
	ck_assert_uint_le(sides[1].channel.in.bytes, WINDOW + PACKET_MAX);
	clear_sides();
}
END_TEST

static Json *carry(const Json *message, size_t limit, Error *error)
{
	_cleanup_(departure_clear) Departure departure = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Json *arrived = NULL;

	assert_ok(departure_begin(&departure, message, SIZE_MAX, error), *error);
	while (!arrived && arrival_read(&text, sides[1].user, limit, "a", &arrived, error) == 0) {
		departure_send(&departure, sides[0].user);
		step();
	}
	return arrived;
}

START_TEST(a_message_may_be_larger_than_the_servers_but_not_than_its_limit)
{
	_cleanup_json_ Json *message = json_new(JSON_OBJECT);
	_cleanup_free_ char *text = xasprintf("%*s", (int)(3 * MIB / 2), "end");
	Error error;

	json_set_string(message, "text", text);
	connect_sides(SOCK_SEQPACKET, 10);
	_cleanup_json_ Json *arrived = carry(message, 2 * MIB, &error);
	ck_assert(text_equal(json_get_string(arrived, "text"), text));
	ck_assert_ptr_null(carry(message, 100 * KIB, &error));
	ck_assert_ptr_nonnull(strstr(error.message, "too long"));
	ck_assert_int_lt(departure_begin(&(Departure){ 0 }, message, MIB, &error), 0);
	ck_assert_int_eq(error.code, ERROR_LIMIT);
	clear_sides();
}
END_TEST

static int receive_parcel(const Buffer *wire, uint64_t limit, ParcelDigest *digest, Error *error)
{
	ck_assert_int_eq(write_file(AT_FDCWD, "wire", wire->data, wire->size, 0600), 0);
	_cleanup_close_ int stream = open("wire", O_RDONLY | O_CLOEXEC);
	_cleanup_close_ int copy = open("copy", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	return parcel_receive(stream, copy, limit, digest, error);
}

START_TEST(a_parcel_is_checked_against_its_digest_and_its_limit)
{
	_cleanup_(buffer_clear) Buffer wire = { 0 };
	_cleanup_(buffer_clear) Buffer content = { 0 };
	Parcel sent;
	ParcelDigest received;
	Error error;
	int ends[2];

	unit_shell("seq 1000 >file");
	ck_assert_int_eq(read_file(AT_FDCWD, "file", MIB, &content), 0);
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	parcel_begin(&sent, ends[0], 0);
	assert_ok(parcel_write(&sent, content.data, content.size, &error), error);
	assert_ok(parcel_end(&sent, &error), error);
	close_fd(&ends[0]);
	ck_assert_int_eq(read_all(ends[1], MIB, &wire), 0);
	close_fd(&ends[1]);

	assert_ok(receive_parcel(&wire, 3893, &received, &error), error);
	ck_assert_str_eq(received.text, sent.digest.text);
	_cleanup_free_ char *check = xasprintf("cmp file copy && b2sum -l 256 file | grep -q ^%s", sent.digest.text);
	unit_shell(check);
	ck_assert_int_lt(receive_parcel(&wire, 3892, NULL, &error), 0);
	ck_assert_int_eq(error.code, ERROR_LIMIT);
	wire.data[100] ^= 1;
	ck_assert_int_lt(receive_parcel(&wire, MIB, NULL, &error), 0);
	ck_assert_ptr_nonnull(strstr(error.message, "digest"));
	buffer_truncate(&wire, wire.size - 1);
	ck_assert_int_lt(receive_parcel(&wire, MIB, NULL, &error), 0);
	ck_assert_int_eq(error.code, ERROR_UNAVAILABLE);
}
END_TEST

UNIT_MAIN("link", packets_arrive_once_whole_and_in_order_both_ways,
	  a_reader_that_stops_holds_the_writer_back_and_a_half_close_is_passed_on,
	  last_words_arrive_from_one_who_has_left_input_unread, a_peer_that_ignores_the_window_is_refused,
	  a_message_may_be_larger_than_the_servers_but_not_than_its_limit,
	  a_parcel_is_checked_against_its_digest_and_its_limit)
