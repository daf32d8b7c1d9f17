/* A build without its optional parts refuses what only they could hold a session to. */
#include "src/supervisor/extension.h"
#include "tests/unit/unit.h"

static int choose_site(const char *section, Terms terms, Error *error)
{
	_cleanup_free_ char *name = xstrdup(section);
	SettingLine line = { .section = name };
	Settings settings = { .extension_lines = { .items = &line, .count = 1 } };
	Request request = { .settings = &settings };

	for (const Extension *const *extension = extensions; *extension; extension++)
		if ((*extension)->site && (*extension)->site(&request, &terms, true, error) < 0)
			return -1;
	return 0;
}

START_TEST(a_plain_session_is_allowed)
{
	Error error;

	assert_ok(choose_site("library", (Terms){ .isolation = ISOLATION_STRICT }, &error), error);
}
END_TEST

START_TEST(a_risk_is_not_passed_over)
{
	Error error;

	ck_assert_int_eq(choose_site("library", (Terms){ .isolation = ISOLATION_MICROVM }, &error), -1);
	ck_assert_int_eq(choose_site("library", (Terms){ .untrusted_repo = true }, &error), -1);
	ck_assert_int_eq(error.code, ERROR_UNSUPPORTED);
}
END_TEST

START_TEST(nor_is_a_policy_or_a_quota)
{
	Error error;

	ck_assert_int_eq(choose_site("tenant", (Terms){ 0 }, &error), -1);
	ck_assert_int_eq(choose_site("policy", (Terms){ 0 }, &error), -1);
	ck_assert_str_eq(error.message, "this ephrun was built without the [policy] that your settings have");
}
END_TEST

UNIT_MAIN("bare", a_plain_session_is_allowed, a_risk_is_not_passed_over, nor_is_a_policy_or_a_quota)
