/* A request's target, Host and Origin. What is accepted must mean the same when it is written out and read again. */
#include "src/http/server/target.h"
#include "src/http/origin.h"
#include "tests/fuzz/fuzz.h"

static void append_encoded(Buffer *out, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		buffer_printf(out, "%%%02x", (unsigned char)text[i]);
}

static void check_query(const char *text)
{
	_cleanup_(strlist_clear) StringList parameters = { 0 };
	_cleanup_(strlist_clear) StringList again = { 0 };
	_cleanup_(buffer_clear) Buffer query = { 0 };
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	Error error;

	if (target_parse_query(text, &parameters, &error) < 0)
		return;
	ARRAY_FOREACH(parameter, &parameters) {
		const char *equals = strchr(*parameter, '=');

		REQUIRE(equals);
		_cleanup_free_ char *name = xstrndup(*parameter, (size_t)(equals - *parameter));
		const Argument *argument = catalog_find_argument(catalog_get(OPERATION_FILE_EDIT), name)
						   ?: catalog_find_argument(catalog_get(OPERATION_RUN), name);

		if (argument && target_set_typed(params, argument, equals + 1, &error) == 0)
			REQUIRE(!argument->list || json_get(params, name)->type == JSON_ARRAY);
		append_encoded(&query, name, strlen(name));
		buffer_append_char(&query, '=');
		append_encoded(&query, equals + 1, strlen(equals + 1));
		buffer_append_char(&query, '&');
	}
	REQUIRE(target_parse_query(buffer_text(&query), &again, &error) == 0 && strlist_equal(&parameters, &again));
}

static void check_path(const char *text)
{
	static const char pattern[] = "/a/{one}/b/{rest...}";
	_cleanup_(strlist_clear) StringList parameters = { 0 };
	_cleanup_(buffer_clear) Buffer path = { 0 };

	bool matches = target_match(pattern, text, &parameters);
	REQUIRE(parameters.count == (matches ? 2 : 0));
	REQUIRE(!matches || text_after(text, "/a/"));
	strlist_clear(&parameters);
	buffer_append_text(&path, "/a/");
	append_encoded(&path, text, strlen(text));
	buffer_append_text(&path, "/b/");
	REQUIRE(target_match(pattern, path.data, &parameters) == (*text != '\0'));
	REQUIRE(!*text || text_equal(strlist_find_variable(&parameters, "one"), text));
}

static void check_origin(const Origin *origin)
{
	_cleanup_free_ char *text = origin_format(origin);
	Origin again;

	REQUIRE(origin_parse(text, &again) && origin_equal(origin, &again));
	REQUIRE(!strpbrk(origin->host, "/@\\ \r\n"));
	REQUIRE(!origin_is_loopback(origin) || origin_is_literal(origin));
}

void fuzz_target(Buffer *input)
{
	const char *text = buffer_text(input);
	Origin origin;

	check_query(text);
	check_path(text);
	if (origin_parse(text, &origin) || origin_parse_authority(text, false, &origin))
		check_origin(&origin);
}
