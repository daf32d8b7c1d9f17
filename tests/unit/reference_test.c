/* docs/commands.md says what the catalog does. */
#include "src/base/text.h"
#include "src/cli/reference.h"
#include "tests/unit/unit.h"

START_TEST(the_reference_is_current)
{
	_cleanup_(buffer_clear) Buffer wanted = { 0 };
	_cleanup_(buffer_clear) Buffer found = { 0 };

	ck_assert_msg(getenv("srcdir"), "set srcdir to the source tree, as tests/run does");
	_cleanup_free_ char *path = xasprintf("%s/docs/commands.md", getenv("srcdir"));
	reference_write(&wanted);
	ck_assert_int_eq(read_file(AT_FDCWD, path, 16 * MIB, &found), 0);
	ck_assert_msg(text_equal(buffer_text(&wanted), buffer_text(&found)),
		      "docs/commands.md is out of date: run 'make update-docs'");
}
END_TEST

UNIT_MAIN("reference", the_reference_is_current)
