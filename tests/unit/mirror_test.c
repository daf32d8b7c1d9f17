/* A peer cannot keep an exchange of files going for ever. */
#include <sys/socket.h>

#include "src/fleet/mirror/entry.h"
#include "src/fleet/mirror/give.h"
#include "src/supervisor/supervisor.h"
#include "tests/unit/unit.h"

void supervisor_log(_unused_ const char *format, ...)
{
}

START_TEST(a_trickle_does_not_renew_patience)
{
	int ends[2];
	Error error;

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	_cleanup_(wire_clear) Wire wire = { .fd = ends[0], .owed_us = WIRE_OWED_MAX_US };
	ck_assert_int_eq(write_all(ends[1], "x", 1), 0);
	ck_assert_ptr_nonnull(wire_read(&wire, 1, &error));
	ck_assert_ptr_null(wire_read(&wire, 1, &error));
	ck_assert_int_eq(error.code, ERROR_UNAVAILABLE);
	ck_assert(!wire.broken);

	/* 10 kB make up for a second. */
	wire.owed_us = 1000000;
	ck_assert_int_eq(write_all(ends[1], (char[10000]){ 0 }, 10000), 0);
	ck_assert_ptr_nonnull(wire_read(&wire, 10000, &error));
	ck_assert_int_eq(wire.owed_us, 0);
}
END_TEST

START_TEST(nothing_is_given_twice)
{
	_cleanup_(stock_clear) Stock stock = { 0 };
	Buffer bytes = { 0 };
	int ends[2];
	Error error;

	buffer_append_text(&bytes, "once");
	const Digest digest = stock_add_bytes(&stock, &bytes);
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	_cleanup_(wire_clear) Wire giver = { .fd = ends[0] };
	_cleanup_(wire_clear) Wire taker = { .fd = ends[1] };
	for (int round = 0; round < 2; round++) {
		number_write(&taker.out, DIGEST_SIZE + 4, 4);
		buffer_append(&taker.out, digest.bytes, DIGEST_SIZE);
		number_write(&taker.out, 0, 4);
	}
	number_write(&taker.out, 0, 4);
	assert_ok(wire_flush(&taker, true, &error), error);
	ck_assert_int_eq(give_all(&giver, &stock, &error), -1);
	ck_assert_int_eq(error.code, ERROR_FORBIDDEN);
	ck_assert_mem_eq(wire_read(&taker, 10, &error), "\1\4\0\0\0once", 10);
}
END_TEST

UNIT_MAIN("mirror", a_trickle_does_not_renew_patience, nothing_is_given_twice)
