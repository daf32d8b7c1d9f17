/* Secret values in a stream: each form is found wherever the stream is cut, and other output does not wait. */
#include "runtime/redaction.h"
#include "src/base/memory.h"
#include "tests/unit/unit.h"

#define VALUE "p\"a\\ss/<w>\xc3\xa9\xf0\x9f\x94\x91\nline two"

/* The same must come of it in one piece, in two at any place, and byte by byte. */
static void check(const Redactions *redactions, const char *text, const char *wanted)
{
	_cleanup_(buffer_clear) Buffer held = { 0 };
	_cleanup_(buffer_clear) Buffer out = { 0 };
	size_t size = strlen(text);

	for (size_t cut = 0; cut <= size; cut++) {
		redact(redactions, &held, text, cut, false, &out);
		redact(redactions, &held, text + cut, size - cut, true, &out);
		ck_assert_str_eq(buffer_text(&out), wanted);
		buffer_clear(&out);
	}
	for (size_t i = 0; i < size; i++)
		redact(redactions, &held, text + i, 1, i + 1 == size, &out);
	ck_assert_str_eq(buffer_text(&out), wanted);
}

START_TEST(each_spelling_is_found)
{
	static const char *const spellings[] = {
		VALUE,
		"p\"a\\ss/<w>\xc3\xa9\xf0\x9f\x94\x91\r\nline two",
		"p\\\"a\\\\ss/<w>\xc3\xa9\xf0\x9f\x94\x91\\nline two",
		"p\\\"a\\\\ss/<w>\\u00e9\\ud83d\\udd11\\nline two",
		"p\\\"a\\\\ss\\/<w>\\u00e9\\ud83d\\udd11\\nline two",
		"p\\\"a\\\\ss/\\u003cw\\u003e\xc3\xa9\xf0\x9f\x94\x91\\nline two",
		"p\\\\\\\"a\\\\\\\\ss/<w>\xc3\xa9\xf0\x9f\x94\x91\\\\nline two",
	};
	_cleanup_(redactions_clear) Redactions redactions = { 0 };

	redactions_add(&redactions, "A=" VALUE);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		_cleanup_free_ char *text = xasprintf("pp%s%s p", spellings[i], spellings[i]);

		check(&redactions, text, "pp[secret A][secret A] p");
	}
}
END_TEST

START_TEST(base64_is_found_at_any_offset_and_across_lines)
{
	_cleanup_(redactions_clear) Redactions redactions = { 0 };

	redactions_add(&redactions, "A=open???sesame");
	check(&redactions, "b3Blbj8/P3Nlc2FtZQ==", "[secret A]Q==");
	check(&redactions, "b3Blbj8_P3Nlc2FtZQ", "[secret A]Q");
	check(&redactions, "Om9wZW4/Pz9zZXNhbWU=", "Om[secret A]U=");
	check(&redactions, "dTpvcGVuPz8/c2VzYW1l", "dTp[secret A]");
	check(&redactions, "b3Blbj\n8/P3N\r\nlc2\\nFtZQ==\n", "[secret A]Q==\n");
}
END_TEST

START_TEST(the_longest_value_wins)
{
	_cleanup_(redactions_clear) Redactions redactions = { 0 };

	redactions_add(&redactions, "LONG=12345678-and-more");
	redactions_add(&redactions, "SHORT=12345678");
	check(&redactions, "12345678-and-more 12345678-and 1234567", "[secret LONG] [secret SHORT]-and 1234567");
}
END_TEST

START_TEST(only_the_start_of_a_value_waits)
{
	_cleanup_(redactions_clear) Redactions redactions = { 0 };
	_cleanup_(buffer_clear) Buffer held = { 0 };
	_cleanup_(buffer_clear) Buffer out = { 0 };

	redactions_add(&redactions, "A=open???sesame");
	for (int last = ' '; last <= '~'; last++) {
		ck_assert_ptr_null(redact(&redactions, &held, (char[]){ (char)last, '\n' }, 2, false, NULL));
		ck_assert_uint_eq(held.size, 0);
	}
	redact(&redactions, &held, "say open?", strlen("say open?"), false, &out);
	ck_assert_str_eq(buffer_text(&out), "say ");
	ck_assert_str_eq(redact(&redactions, &held, "??sesame", strlen("??sesame"), false, &out), "A");
	ck_assert_str_eq(buffer_text(&out), "say [secret A]");
}
END_TEST

UNIT_MAIN("redaction", each_spelling_is_found, base64_is_found_at_any_offset_and_across_lines, the_longest_value_wins,
	  only_the_start_of_a_value_waits)
