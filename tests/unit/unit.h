/* What every Check program shares. */
#pragma once

#include <check.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/error.h"
#include "src/base/file.h"

/* Fails the test, with the message in @error, unless @call succeeds. */
#define assert_ok(call, error) ck_assert_msg((call) >= 0, "%s: %s", #call, (error).message)

/* The test's own empty directory, which is also its current one. */
static char unit_directory[4096];

static void unit_enter_directory(void)
{
	const char *temporary = getenv("TMPDIR");

	snprintf(unit_directory, sizeof(unit_directory), "%s/ephrun-unit.XXXXXX", temporary ? temporary : "/tmp");
	ck_assert_ptr_nonnull(mkdtemp(unit_directory));
	ck_assert_int_eq(chdir(unit_directory), 0);
}

static void unit_leave_directory(void)
{
	ck_assert_int_eq(chdir("/"), 0);
	ck_assert_int_eq(remove_tree(AT_FDCWD, unit_directory), 0);
}

/* Runs a shell script that sets up or inspects files; it must succeed. */
static inline void unit_shell(const char *script)
{
	ck_assert_msg(system(script) == 0, "failed: %s", script); // NOLINT(cert-env33-c): the script is the test's own
}

static inline int unit_run(const char *name, const TTest *const *tests, size_t count)
{
	Suite *suite = suite_create(name);
	TCase *cases = tcase_create(name);

	tcase_set_timeout(cases, 120);
	tcase_add_checked_fixture(cases, unit_enter_directory, unit_leave_directory);
	for (size_t i = 0; i < count; i++)
		tcase_add_test(cases, tests[i]);
	suite_add_tcase(suite, cases);
	SRunner *runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	int failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#define UNIT_MAIN(name, ...)                                     \
	int main(void)                                           \
	{                                                        \
		const TTest *const tests[] = { __VA_ARGS__ };    \
		return unit_run(name, tests, ARRAY_SIZE(tests)); \
	}
