/* What the gateway lets through to a forge. No socket is opened. */
#include "src/base/text.h"
#include "src/mission/broker/forge_name.h"
#include "src/mission/broker/server/forge_push.h"
#include "src/mission/broker/server/forge_rules.h"
#include "tests/unit/unit.h"

#define NONE "0000000000000000000000000000000000000000"
#define SOME "0123456789abcdef0123456789abcdef01234567"
#define MAKE NONE " " SOME " "
#define OURS "refs/heads/ephrun/x"

START_TEST(a_repository_has_one_spelling)
{
	static const char *const names[][2] = {
		{ "Acme/Shop", "github.com/Acme/Shop" },
		{ "GitLab.com/a/b/.c.git", "gitlab.com/a/b/.c" },
		{ "localhost:3000/a/b", "localhost:3000/a/b" },
		{ "github.com/acme", NULL },
		{ "https://github.com/a/b", NULL },
		{ "me:password@github.com/a/b", NULL },
		{ "h/a/../b", NULL },
		{ "h/./b", NULL },
		{ "h/a/b/", NULL },
		{ "h/a/b'", NULL },
		{ "h/a%2Fb/c", NULL },
		{ "/a", NULL },
		{ "", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		Error error;
		_cleanup_free_ char *name = repository_spell(names[i][0], &error);

		ck_assert_pstr_eq(name, names[i][1]);
		ck_assert(name || !strstr(error.message, "password"));
	}
}
END_TEST

static bool may_call(const char *kind, const char *method, const char *path)
{
	_cleanup_json_ Json *repositories = json_new(JSON_ARRAY);
	const char *rest;

	json_append(repositories, json_new_string("h/a/b"));
	json_append(repositories, json_new_string("h/a/b/sub"));
	return rules_find_repository(repositories, path, &rest) &&
	       rules_find_route(forge_kind_find(kind), method, rest);
}

START_TEST(a_path_cannot_leave_its_repository)
{
	static const char *const refused[] = {
		"h/a/bc",	  "h/a/b-two/issues",	"h/a/b.wiki.git",	  "h/a/b.git.git",  "h/a/b/",
		"h/a/b/../c",	  "h/a/b/issues/1/..",	"h/a/b%2Fissues",	  "h/a/b//issues",  "h/a/b/hooks",
		"h/a/b/issues/x", "h/a/b/issues/1%2f2", "h/a/b/commits/a/status", "h/a/b/issues;x", "h/a",
	};

	ck_assert(may_call("github", "GET", "H/A/b.git/issues/12"));
	ck_assert(may_call("gitea", "GET", "h/a/b/commits/" SOME "/status"));
	ck_assert(may_call("gitlab", "PUT", "h/a/b/sub/merge_requests/1"));
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		ck_assert_msg(!may_call("github", "GET", refused[i]), "%s", refused[i]);
	ck_assert(!may_call("gitlab", "PUT", "h/a/b/merge_requests/1/merge"));
	ck_assert(!may_call("gitea", "POST", "h/a/b/pulls/1/merge"));
}
END_TEST

static bool may_say(const char *text)
{
	_cleanup_(buffer_clear) Buffer body = { 0 };
	_cleanup_(buffer_clear) Buffer checked = { 0 };
	Error error;

	buffer_printf(&body, "{\"body\": \"%s\"}", text);
	return rules_check_body(rules_find_route(forge_kind_find("gitlab"), "POST", "/issues/1/notes"),
				&(ForgeScope){ 0 }, &body, &checked, &error) == 0;
}

START_TEST(a_comment_carries_no_command)
{
	ck_assert(may_say("See\\n/usr/bin/env, `/merge` and\\n/* this */\\n/"));
	ck_assert(!may_say("/merge"));
	ck_assert(!may_say("Done.\\r\\n\\n  \\u002fMERGE now/later"));
	ck_assert(!may_say("\\r/\\rmer\\rge"));
	ck_assert(!may_say("a\\u0000\\n/merge"));
	ck_assert(!may_say("a\", \"sudo\": \"root"));
}
END_TEST

/* Each '|' ends a packet, and each '^' is a NUL. */
static const char *verdict(const char *lines)
{
	_cleanup_(push_clear) Push push = { 0 };
	_cleanup_(buffer_clear) Buffer body = { 0 };

	for (const char *end; (end = strchr(lines, '|')); lines = end + 1) {
		buffer_printf(&body, "%04zx", (size_t)(end - lines) + 4);
		for (; lines < end; lines++)
			buffer_append(&body, *lines == '^' ? "" : lines, 1);
	}
	buffer_append_text(&body, lines);
	if (push_read(&push, &body) != PUSH_COMPLETE)
		return push.state == PUSH_MALFORMED ? "malformed" : "incomplete";
	return push_is_allowed(&push, "ephrun/") ? "allowed" : "refused";
}

START_TEST(a_push_is_read_strictly)
{
	static const char *const pushes[][2] = {
		{ "0000", "allowed" },
		{ "shallow " SOME "\n|" MAKE OURS "^ report-status|" SOME " " SOME " " OURS "y\n|0000PACK", "allowed" },
		{ MAKE OURS "|000", "incomplete" },
		{ MAKE OURS "|" MAKE "refs/heads/main|0000", "refused" },
		{ MAKE "refs/heads/Ephrun/x|0000", "refused" },
		{ MAKE "refs/tags/ephrun/x|0000", "refused" },
		{ MAKE "refs/for/main|0000", "refused" },
		{ SOME " " NONE " " OURS "|0000", "refused" },
		{ MAKE OURS "^push-options|0000", "refused" },
		{ MAKE OURS "|" MAKE OURS "^push-options|0000", "malformed" },
		{ MAKE OURS "^a^push-options|0000", "malformed" },
		{ MAKE "refs/heads/ephrun/../main|0000", "malformed" },
		{ MAKE OURS "\n" MAKE "refs/heads/main|0000", "malformed" },
		{ NONE " " NONE "00000000000000000000000a " OURS "|0000", "malformed" },
		{ "push-cert^|0000", "malformed" },
		{ "0001", "malformed" },
		{ "0004", "malformed" },
		{ "+000", "malformed" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pushes); i++)
		ck_assert_msg(text_equal(verdict(pushes[i][0]), pushes[i][1]), "%s", pushes[i][0]);
}
END_TEST

UNIT_MAIN("forge", a_repository_has_one_spelling, a_path_cannot_leave_its_repository, a_comment_carries_no_command,
	  a_push_is_read_strictly)
