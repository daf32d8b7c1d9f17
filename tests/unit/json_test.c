/* JSON values, and their text. */
#include "src/base/json.h"
#include "src/base/text.h"
#include "tests/unit/unit.h"

static Json *parse(const char *text)
{
	Error error;
	Json *json = json_parse(text, strlen(text), &error);

	ck_assert_msg(json, "%s: %s", text, error.message);
	return json;
}

static void assert_written(const Json *json, const char *expected)
{
	_cleanup_(buffer_clear) Buffer out = { 0 };

	json_write(&out, json);
	ck_assert_str_eq(buffer_text(&out), expected);
}

static void assert_refused(const char *text)
{
	Error error;

	ck_assert_msg(!json_parse(text, strlen(text), &error), "accepted: %.80s", text);
	ck_assert_int_eq(error.code, ERROR_USAGE);
	ck_assert_ptr_null(strchr(error.message, '\n'));
}

static bool is_one_line_of_utf8(const Buffer *text)
{
	for (size_t at = 0; at < text->size;) {
		uint32_t character;
		size_t length = utf8_decode(text->data + at, text->size - at, &character);

		if (length == 0 || character < ' ')
			return false;
		at += length;
	}
	return true;
}

static bool survives(const char *bytes, size_t size)
{
	_cleanup_json_ Json *value = json_new_bytes(bytes, size);
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Error error;

	json_write(&text, value);
	_cleanup_json_ Json *back = json_parse(text.data, text.size, &error);
	return is_one_line_of_utf8(&text) && back && back->length == size && memcmp(back->string, bytes, size) == 0;
}

START_TEST(every_kind_of_value_reads_back)
{
	static const char text[] =
		"{\"a\":[null,true,false,-9223372036854775807,0.5,\"x\\u0000y\\n\"],\"\":{},\"c\":[]}";
	_cleanup_json_ Json *json = parse(text);
	_cleanup_json_ Json *copy = json_copy(json);

	json_free(TAKE_POINTER(json));
	assert_written(copy, text);
	ck_assert_uint_eq(json_at(json_get(copy, "a"), 5)->length, 4);
}
END_TEST

START_TEST(any_two_bytes_survive)
{
	for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
		const unsigned char bytes[] = { pair >> 8, pair & 0xff };

		if (!survives((const char *)bytes, sizeof(bytes)))
			ck_abort_msg("bytes %04x", pair);
	}
}
END_TEST

/* Every string of five of these: among them are the stand-ins themselves, surrogates and cut characters. */
START_TEST(bytes_that_look_like_stand_ins_survive)
{
	static const unsigned char alphabet[8] = { 0xf4, 0x8f, 0xba, 0xbb, 0x80, 0xed, 0xa0, '\\' };

	for (unsigned choice = 0; choice < 1U << 15; choice++) {
		unsigned char bytes[5];

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = alphabet[choice >> (3 * i) & 7];
		if (!survives((const char *)bytes, sizeof(bytes)))
			ck_abort_msg("choice %05o", choice);
	}
}
END_TEST

START_TEST(a_stand_in_is_the_documented_code_point)
{
	_cleanup_json_ Json *json = parse("{\"\\udbff\\udeff\": \"\\udbff\\udee9 \\u00e9\"}");

	ck_assert_pstr_eq(json_get_string(json, "\xff"), "\xe9 \xc3\xa9");
	assert_written(json, "{\"\U0010feff\":\"\U0010fee9 \xc3\xa9\"}");
}
END_TEST

START_TEST(bad_text_is_refused)
{
	static const char *const bad[] = {
		"",
		" ",
		"{",
		"[1,]",
		"{\"a\"}",
		"{\"a\":",
		"1 2",
		"{} x",
		"nul",
		"'a'",
		"/* */ 1",
		"01",
		"1e999",
		"\"a\nb\"",
		"\"\xff\"",
		"\"\xc0\x80\"",
		"\"\xed\xa0\x80\"",
		"\"\\udc00\"",
		"{\"\xc0\x80\":1}",
		"{\"a\\u0000b\":1}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_refused(bad[i]);
}
END_TEST

static char *nested(size_t depth)
{
	char *text = xcalloc(2 * depth + 1, 1);

	memset(text, '[', depth);
	memset(text + depth, ']', depth);
	return text;
}

START_TEST(depth_is_bounded)
{
	_cleanup_free_ char *deepest = nested(JSON_DEPTH_MAX);
	_cleanup_free_ char *too_deep = nested(JSON_DEPTH_MAX + 1);
	_cleanup_free_ char *far_too_deep = nested(1000000);
	_cleanup_json_ Json *json = parse(deepest);

	assert_written(json, deepest);
	assert_refused(too_deep);
	assert_refused(far_too_deep);
}
END_TEST

START_TEST(members_are_set_replaced_and_detached)
{
	_cleanup_json_ Json *json = parse("{\"a\":1,\"b\":2,\"c\":3}");

	json_set_string(json, "a", NULL);
	json_set_boolean(json, "d", true);
	_cleanup_json_ Json *detached = json_detach(json, "b");
	assert_written(detached, "2");
	ck_assert_ptr_null(json_detach(json, "b"));
	assert_written(json, "{\"a\":null,\"c\":3,\"d\":true}");
}
END_TEST

START_TEST(getters_forgive_what_is_missing_or_of_another_type)
{
	_cleanup_json_ Json *json =
		parse("{\"n\":1,\"n\":2,\"s\":\"1\",\"huge\":9223372036854775808,\"l\":[\"a\",1,\"b\"]}");
	_cleanup_(strlist_clear) StringList strings = { 0 };

	ck_assert_int_eq(json_get_integer(json, "n"), 2);
	ck_assert_int_eq(json_get_integer(json, "s"), 0);
	ck_assert_int_eq(json_get_integer(json, "huge"), 0);
	ck_assert_ptr_null(json_get_string(json, "n"));
	ck_assert(!json_get_boolean(NULL, "n"));
	ck_assert_ptr_null(json_get(json_get(json, "l"), "a"));
	ck_assert_ptr_null(json_at(json_get(json, "s"), 0));
	json_get_strings(json, "l", &strings);
	json_get_strings(json, "missing", &strings);
	ck_assert_uint_eq(strings.count, 2);
}
END_TEST

START_TEST(an_error_reads_back)
{
	Error sent;
	Error received;

	error_set(&sent, ERROR_WOULD_REVERT, "100%% of a.c");
	error_hint(&sent, "ask for it");
	_cleanup_json_ Json *json = json_from_error(&sent);
	ck_assert_int_eq(json_to_error(json, &received), -1);
	ck_assert_int_eq(received.code, ERROR_WOULD_REVERT);
	ck_assert_str_eq(received.message, "100% of a.c");
	ck_assert_str_eq(received.hint, "ask for it");
	json_to_error(NULL, &received);
	ck_assert_int_eq(received.code, ERROR_FAILED);
}
END_TEST

UNIT_MAIN("json", every_kind_of_value_reads_back, any_two_bytes_survive, bytes_that_look_like_stand_ins_survive,
	  a_stand_in_is_the_documented_code_point, bad_text_is_refused, depth_is_bounded,
	  members_are_set_replaced_and_detached, getters_forgive_what_is_missing_or_of_another_type,
	  an_error_reads_back)
