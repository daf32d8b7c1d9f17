/* Other programs' settings and logins, which are edited in place. An edit must change its own value and no other. */
#include "src/base/format/format.h"
#include "src/supervisor/agent/login_text.h"
#include "tests/fuzz/fuzz.h"

/* Members may come in any order. */
static bool is_same(const Json *a, const Json *b)
{
	_cleanup_(buffer_clear) Buffer first = { 0 };
	_cleanup_(buffer_clear) Buffer second = { 0 };

	if (!b)
		return false;
	if (a->type == JSON_OBJECT && b->type == JSON_OBJECT) {
		JSON_FOREACH(member, a)
			if (!is_same(json_get(a, member->key), json_get(b, member->key)))
				return false;
		return a->count == b->count;
	}
	json_write(&first, a);
	json_write(&second, b);
	return text_equal(first.data, second.data);
}

/* Removing the last entry may take its table along, and adding the first makes one. */
static void drop_entry(Json *document)
{
	Json *servers = json_get(document, "servers");

	if (servers)
		json_free(json_detach(servers, "ephrun"));
	if (json_count(servers) == 0)
		json_free(json_detach(document, "servers"));
}

static void check_edit(const Format *format, Buffer *text, bool removes)
{
	static const char *const path[] = { "servers", "ephrun", NULL };
	_cleanup_json_ Json *entry = json_new(JSON_OBJECT);
	Error error;
	_cleanup_json_ Json *before = format->read(text, &error);
	const Json *servers = json_get(before, "servers");

	json_set_string(entry, "command", "a \"b\" \\c");
	if (!before || (servers && servers->type != JSON_OBJECT) ||
	    format->set(text, path, removes ? NULL : entry, &error) < 0)
		return;
	_cleanup_json_ Json *after = format->read(text, &error);
	const Json *written = json_get(json_get(after, "servers"), "ephrun");
	REQUIRE(after && (removes ? !written : written && is_same(written, entry)));
	drop_entry(before);
	drop_entry(after);
	REQUIRE(is_same(before, after));
}

static void check_login(const char *path, Buffer *text)
{
	Error error;
	_cleanup_json_ Json *wanted = login_text_read(path, text, &error);

	if (!wanted)
		return;
	json_set_string(wanted, "TOKEN", "abc.123");
	login_text_write(path, text, wanted);
	_cleanup_json_ Json *after = login_text_read(path, text, &error);
	REQUIRE(after && is_same(wanted, after));
}

void fuzz_formats(Buffer *input)
{
	static const char *const logins[] = { "auth.json", ".env", "secrets.yaml" };
	size_t choice = fuzz_choice(input) % 8;

	if (choice < 4)
		check_edit(choice & 2 ? &format_toml : &format_jsonc, input, choice & 1);
	else
		check_login(logins[choice % 4 % ARRAY_SIZE(logins)], input);
}
