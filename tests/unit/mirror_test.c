/* What one side of an exchange of files offers, and that a peer cannot keep the exchange going for ever. */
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

/* Allocated: the paths in "upper" that offering it syncs. */
static char *offer_upper(Memo *memo)
{
	_cleanup_(stock_clear) Stock stock = { .memo = memo };
	Buffer paths = { 0 };
	Digest digest;
	Error error;

	/* Until the clock for files has moved on, a change is not remembered. */
	unit_shell("touch mark");
	while (!memo_key(AT_FDCWD, "mark", false, "", &digest))
		usleep(1000);
	assert_ok(stock_add_upper(&stock, AT_FDCWD, "upper", &digest, &error), error);
	ARRAY_FOREACH(path, &stock.fresh)
		buffer_printf(&paths, "[%s]", *path);
	buffer_append_char(&paths, '.');
	return buffer_take(&paths);
}

START_TEST(what_goes_home_is_synced_once)
{
	Memo *memo = memo_open(".");

	unit_shell(
		"mkdir -p upper/a upper/b && echo 1 >upper/a/kept && echo 2 >upper/a/edited && echo 3 >upper/b/gone");
	_cleanup_free_ char *all = offer_upper(memo);
	_cleanup_free_ char *none = offer_upper(memo);
	unit_shell("echo 4 >upper/a/edited && rm upper/b/gone");
	_cleanup_free_ char *changed = offer_upper(memo);
	memo_close();
	ck_assert_str_eq(all, "[][a][a/edited][a/kept][b][b/gone].");
	ck_assert_str_eq(none, ".");
	ck_assert_str_eq(changed, "[a/edited][b].");
}
END_TEST

UNIT_MAIN("mirror", a_trickle_does_not_renew_patience, nothing_is_given_twice, what_goes_home_is_synced_once)
