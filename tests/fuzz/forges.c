/* What the gateway reads on the way to a forge: a repository's name, a call of the API, and the start of a push. */
#include "src/mission/broker/forge_name.h"
#include "src/mission/broker/server/forge_push.h"
#include "src/mission/broker/server/forge_rules.h"
#include "tests/fuzz/fuzz.h"

#define PREFIX "ephrun/"

static void check_name(const char *text)
{
	Error error;
	_cleanup_free_ char *name = repository_spell(text, &error);
	_cleanup_free_ char *again = name ? repository_spell(name, &error) : NULL;

	REQUIRE(text_equal(name, again));
	REQUIRE(!name || (!strpbrk(name, "'=%?#@ ") && !strstr(strchr(name, '/'), "..")));
}

static void check_call(const ForgeKind *kind, const Buffer *input)
{
	_cleanup_json_ Json *repositories = json_new(JSON_ARRAY);
	const char *rest;
	Error error;

	json_append(repositories, json_new_string("h/a/b"));
	if (rules_find_repository(repositories, buffer_text(input), &rest) && rules_find_route(kind, "GET", rest))
		REQUIRE(!*rest || (*rest == '/' && is_plain_path(rest + 1) && !strchr(rest, '.')));
	if (rules_check_query(kind->routes, buffer_text(input), &error) == 0)
		REQUIRE(!strpbrk(buffer_text(input), ";# ") && !text_after(buffer_text(input), "sudo"));
}

static void check_body(const ForgeKind *kind, const Buffer *body)
{
	_cleanup_(buffer_clear) Buffer checked = { 0 };
	_cleanup_(buffer_clear) Buffer again = { 0 };
	const ForgeScope scope = { "h/a/b", NULL };
	const ForgeRoute *route = kind->routes;
	Error error;

	while (!route->members || !strstr(route->members, "title"))
		route++;
	if (rules_check_body(route, &scope, body, &checked, &error) < 0)
		return;
	REQUIRE(rules_check_body(route, &scope, &checked, &again, &error) == 0 && text_equal(checked.data, again.data));
}

/* However it is cut into parts, it must be read alike. */
static void check_push(const Buffer *input, size_t step)
{
	_cleanup_(push_clear) Push whole = { 0 };
	_cleanup_(push_clear) Push parts = { 0 };
	_cleanup_(buffer_clear) Buffer body = { 0 };
	_cleanup_(buffer_clear) Buffer answer = { 0 };

	push_read(&whole, input);
	while (body.size < input->size) {
		buffer_append(&body, input->data + body.size, MIN(step, input->size - body.size));
		push_read(&parts, &body);
	}
	REQUIRE(whole.state == parts.state && whole.commands.count == parts.commands.count);
	if (push_is_allowed(&whole, PREFIX)) {
		ARRAY_FOREACH(command, &whole.commands)
			REQUIRE(text_after(command->ref, "refs/heads/" PREFIX) && !strstr(command->ref, "..") &&
				!command->deletes && !whole.has_options);
	} else if (whole.state == PUSH_COMPLETE) {
		push_write_refusal(&whole, PREFIX, &answer);
		REQUIRE(strstr(answer.data, " ephrun: ") && text_ends_with(answer.data, "0000"));
	}
}

void fuzz_forges(Buffer *input)
{
	static const char *const kinds[] = { "github", "gitlab", "gitea" };
	uint8_t choice = fuzz_choice(input);
	const ForgeKind *kind = forge_kind_find(kinds[choice % ARRAY_SIZE(kinds)]);

	check_name(buffer_text(input));
	check_call(kind, input);
	check_body(kind, input);
	check_push(input, 1 + choice / ARRAY_SIZE(kinds));
}
