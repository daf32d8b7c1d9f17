/* Buffers, the Reader of their wire form, and growing arrays. */
#include "src/base/buffer.h"
#include "tests/unit/unit.h"

START_TEST(an_empty_buffer_is_an_empty_string)
{
	Buffer buffer = { 0 };

	buffer_consume(&buffer, 5);
	buffer_truncate(&buffer, 0);
	ck_assert_str_eq(buffer_text(&buffer), "");
	_cleanup_free_ char *taken = buffer_take(&buffer);
	ck_assert_str_eq(taken, "");
}
END_TEST

START_TEST(a_nul_follows_the_bytes_as_they_grow)
{
	_cleanup_(buffer_clear) Buffer buffer = { 0 };

	for (size_t i = 0; i < 1000; i++) {
		buffer_append_char(&buffer, 'x');
		ck_assert_uint_eq(strlen(buffer.data), i + 1);
	}
	buffer_append(&buffer, NULL, 0);
	buffer_printf(&buffer, "%5000d", 7);
	ck_assert_uint_eq(buffer.size, 6000);
	ck_assert_str_eq(buffer.data + 5998, " 7");
}
END_TEST

START_TEST(bytes_leave_from_either_end)
{
	_cleanup_(buffer_clear) Buffer buffer = { 0 };

	buffer_append_text(&buffer, "abcdef");
	buffer_consume(&buffer, 2);
	buffer_truncate(&buffer, 3);
	buffer_truncate(&buffer, 99);
	ck_assert_str_eq(buffer_text(&buffer), "cde");
	memset(buffer_reserve(&buffer, 100), 'z', 100);
	buffer_commit(&buffer, 2);
	ck_assert_str_eq(buffer_text(&buffer), "cdezz");
	buffer_consume(&buffer, 99);
	ck_assert_uint_eq(buffer.size, 0);
}
END_TEST

static void put_message(Buffer *wire)
{
	buffer_put_u32(wire, UINT32_MAX);
	buffer_put_string(wire, "");
	buffer_put_u64(wire, UINT64_MAX - 1);
	buffer_put_string(wire, "caf\xe9");
}

START_TEST(the_wire_form_reads_back)
{
	_cleanup_(buffer_clear) Buffer wire = { 0 };

	put_message(&wire);
	Reader reader = { .data = wire.data, .size = wire.size };
	ck_assert_uint_eq(reader_u32(&reader), UINT32_MAX);
	ck_assert_str_eq(reader_string(&reader), "");
	ck_assert_uint_eq(reader_u64(&reader), UINT64_MAX - 1);
	ck_assert_str_eq(reader_string(&reader), "caf\xe9");
	ck_assert(!reader.failed);
	ck_assert_uint_eq(reader.size, 0);
}
END_TEST

START_TEST(a_message_cut_anywhere_fails)
{
	_cleanup_(buffer_clear) Buffer wire = { 0 };

	put_message(&wire);
	for (size_t size = 0; size < wire.size; size++) {
		/* An exact copy, so that ASan sees a read past its end. */
		_cleanup_free_ char *cut = memcpy(xmalloc(size), wire.data, size);
		Reader reader = { .data = cut, .size = size };

		reader_u32(&reader);
		reader_string(&reader);
		reader_u64(&reader);
		ck_assert_str_eq(reader_string(&reader), "");
		ck_assert_msg(reader.failed, "cut at %zu", size);
		ck_assert_ptr_null(reader_bytes(&reader, 0));
	}
}
END_TEST

START_TEST(a_string_must_be_as_long_as_it_says)
{
	static const uint32_t false_lengths[] = { 0, 2, 4, 7, 8, UINT32_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(false_lengths); i++) {
		_cleanup_(buffer_clear) Buffer wire = { 0 };

		buffer_put_u32(&wire, false_lengths[i]);
		buffer_append(&wire, "abc\0def", 8);
		Reader reader = { .data = wire.data, .size = wire.size };
		ck_assert_str_eq(reader_string(&reader), "");
		ck_assert(reader.failed);
		ck_assert_uint_eq(reader_u32(&reader), 0);
	}
}
END_TEST

START_TEST(pushed_items_start_as_zero_and_keep_their_values)
{
	struct {
		size_t *items;
		size_t count;
		size_t capacity;
	} numbers = { 0 };
	size_t expected = 0;

	for (size_t i = 0; i < 100; i++)
		*ARRAY_PUSH(&numbers) += i;
	ARRAY_FOREACH(number, &numbers)
		ck_assert_uint_eq(*number, expected++);
	ck_assert_uint_eq(expected, 100);
	free(numbers.items);
}
END_TEST

UNIT_MAIN("buffer", an_empty_buffer_is_an_empty_string, a_nul_follows_the_bytes_as_they_grow,
	  bytes_leave_from_either_end, the_wire_form_reads_back, a_message_cut_anywhere_fails,
	  a_string_must_be_as_long_as_it_says, pushed_items_start_as_zero_and_keep_their_values)
