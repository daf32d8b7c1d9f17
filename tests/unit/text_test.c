/* UTF-8, quoting, and amounts with units. */
#include <limits.h>
#include <locale.h>
#include <wchar.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "tests/unit/unit.h"

START_TEST(every_character_decodes_as_libc_encodes_it)
{
	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	for (uint32_t character = 1; character <= 0x10ffff; character = character == 0xd7ff ? 0xe000 : character + 1) {
		char bytes[MB_LEN_MAX];
		mbstate_t state = { 0 };
		size_t length = wcrtomb(bytes, (wchar_t)character, &state);
		uint32_t decoded;

		if (utf8_decode(bytes, length - 1, &decoded) != 0 || utf8_decode(bytes, length, &decoded) != length ||
		    decoded != character)
			ck_abort_msg("U+%04X", character);
	}
}
END_TEST

START_TEST(what_is_not_utf8_does_not_decode)
{
	static const char *const bad[] = {
		"\x80",		"\xc0\x80",	    "\xc1\xbf",		"\xe0\x9f\xbf",		"\xed\xa0\x80",
		"\xed\xbf\xbf", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf8\x88\x80\x80\x80", "\xff",
		"\xe2\x82z",
	};
	uint32_t decoded;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(utf8_decode(bad[i], strlen(bad[i]), &decoded) == 0, "sample %zu", i);
}
END_TEST

START_TEST(text_is_cut_between_characters)
{
	static const char text[] = "a\xe2\x82\xacz";
	static const size_t before[] = { 0, 1, 1, 1, 4, 5 };
	static const size_t after[] = { 0, 1, 4, 4, 4, 5 };

	for (size_t i = 0; i < sizeof(text); i++) {
		ck_assert_uint_eq(utf8_cut_before(text, i), before[i]);
		ck_assert_uint_eq(utf8_cut_after(text, i), after[i]);
	}
	ck_assert_uint_eq(utf8_cut_before("\x80\x80", 1), 0);
	ck_assert_uint_eq(utf8_cut_after("\x80\x80", 1), 2);
}
END_TEST

static void assert_shown(void (*append)(Buffer *, const char *), const char *text, const char *expected)
{
	_cleanup_(buffer_clear) Buffer out = { 0 };

	append(&out, text);
	ck_assert_str_eq(buffer_text(&out), expected);
}

START_TEST(nothing_shown_can_drive_a_terminal)
{
	assert_shown(text_append_escaped, "a\033[2J\n\t\x7f", "a\\033[2J\\n\\t\\177");
	assert_shown(text_append_escaped, "\xc2\x9b", "\\302\\233");
	assert_shown(text_append_quoted, "caf\xc3\xa9 100%s", "caf\xc3\xa9 100%s");
	assert_shown(text_append_quoted, "caf\xe9", "\"caf\\351\"");
	assert_shown(text_append_quoted, "a\"b\\c", "\"a\\\"b\\\\c\"");
	assert_shown(text_append_quoted, "", "");
}
END_TEST

START_TEST(a_shell_reads_a_quoted_word_back)
{
	static const char *const words[] = { "",  "plain", "a b", "it's", "$HOME `id` \\ \"",
					     "*", "~",	   "#",	  "a\nb", "\xff" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		_cleanup_(buffer_clear) Buffer script = { 0 };

		ck_assert_int_eq(setenv("WORD", words[i], 1), 0);
		buffer_append_text(&script, "set -- ");
		text_append_shell_word(&script, words[i]);
		buffer_append_text(&script, "; test $# = 1 && test \"$1\" = \"$WORD\"");
		unit_shell(script.data);
	}
}
END_TEST

typedef struct Amount {
	const char *text;
	int64_t value; /* -1 if it is refused */
} Amount;

static void assert_amounts(bool (*parse)(const char *, int64_t *), const Amount *amount)
{
	for (; amount->text; amount++) {
		int64_t value;

		if (!parse(amount->text, &value))
			value = -1;
		ck_assert_msg(value == amount->value, "'%s' gave %jd", amount->text, (intmax_t)value);
	}
}

START_TEST(durations_are_read)
{
	static const Amount amounts[] = {
		{ "90s", 90000 },
		{ "1.5m", 90000 },
		{ "250ms", 250 },
		{ "2H", 2 * HOUR_MS },
		{ "7d", 7 * DAY_MS },
		{ "3", 3000 },
		{ " 5 min", 300000 },
		{ "5m ", 300000 },
		{ "0", 0 },
		{ "0.0001s", 1 },
		{ "1.001s", 1001 },
		{ "", -1 },
		{ "s", -1 },
		{ ".", -1 },
		{ "-1s", -1 },
		{ "1.2.3", -1 },
		{ "1e3", -1 },
		{ "5 parsecs", -1 },
		{ "99999999999999999999d", -1 },
		{ 0 },
	};

	assert_amounts(parse_duration, amounts);
}
END_TEST

START_TEST(sizes_and_integers_are_read)
{
	static const Amount sizes[] = {
		{ "512", 512 }, { "64k", 64 * KIB }, { "1.5 GiB", 1536 * MIB }, { "2T", 2048 * GIB },
		{ "G", -1 },	{ "1Q", -1 },	     { "9999999T", -1 },	{ 0 },
	};
	static const Amount integers[] = {
		{ "0", 0 },
		{ "-7", -7 },
		{ "9223372036854775807", INT64_MAX },
		{ "9223372036854775808", -1 },
		{ "", -1 },
		{ "-", -1 },
		{ "+1", -1 },
		{ " 1", -1 },
		{ "1x", -1 },
		{ "0x10", -1 },
		{ 0 },
	};

	assert_amounts(parse_size, sizes);
	assert_amounts(parse_integer, integers);
}
END_TEST

static void assert_text(ShortText got, const char *expected)
{
	ck_assert_str_eq(got.text, expected);
}

START_TEST(amounts_are_shown_in_their_largest_unit)
{
	assert_text(format_size(0), "0 B");
	assert_text(format_size(1023), "1023 B");
	assert_text(format_size(1536 * MIB), "1.5 GiB");
	assert_text(format_size(20 * MIB), "20 MiB");
	assert_text(format_size(UINT64_MAX), "16777216 TiB");
	assert_text(format_duration(999), "999ms");
	assert_text(format_duration(3 * MINUTE_MS + 59 * SECOND_MS), "3m");
	assert_text(format_duration(400 * DAY_MS), "400d");
}
END_TEST

START_TEST(hashes_and_random_names_tell_things_apart)
{
	ShortText first = random_hex(99);
	ShortText second = random_hex(99);

	ck_assert_uint_eq(hash_bytes(HASH_START, "a", 1), UINT64_C(0xaf63dc4c8601ec8c));
	ck_assert_uint_ne(hash_text(hash_text(HASH_START, "ab"), "c"), hash_text(hash_text(HASH_START, "a"), "bc"));
	ck_assert_uint_eq(strspn(first.text, "0123456789abcdef"), 31);
	ck_assert_str_ne(first.text, second.text);
}
END_TEST

UNIT_MAIN("text", every_character_decodes_as_libc_encodes_it, what_is_not_utf8_does_not_decode,
	  text_is_cut_between_characters, nothing_shown_can_drive_a_terminal, a_shell_reads_a_quoted_word_back,
	  durations_are_read, sizes_and_integers_are_read, amounts_are_shown_in_their_largest_unit,
	  hashes_and_random_names_tell_things_apart)
