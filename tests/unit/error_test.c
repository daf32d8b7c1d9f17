/* Errors: their wording, and their codes' names. */
#include "src/base/text.h"
#include "tests/unit/unit.h"

START_TEST(a_message_reads_from_the_action_to_the_cause)
{
	Error error;

	errno = EACCES;
	ck_assert_int_eq(error_errno(&error, "cannot open %s", "a.c"), -1);
	ck_assert_int_eq(error_context(&error, "publishing %s", "fix"), -1);
	ck_assert_str_eq(error.message, "publishing fix: cannot open a.c: Permission denied");
	ck_assert_int_eq(error.errnum, EACCES);
	ck_assert_str_eq(error.hint, "");
}
END_TEST

START_TEST(the_cause_survives_long_names)
{
	Error error;

	errno = ENOENT;
	error_errno(&error, "cannot open %5000s", "x");
	ck_assert(text_ends_with(error.message, ": No such file or directory"));
	error_context(&error, "staging %5000s", "x");
	ck_assert_msg(text_ends_with(error.message, ": No such file or directory"), "the cause was cut off");
}
END_TEST

START_TEST(a_full_disk_has_its_own_code_and_a_cure)
{
	Error error;

	errno = EDQUOT;
	error_errno(&error, "cannot write");
	ck_assert_int_eq(error.code, ERROR_NO_SPACE);
	ck_assert_ptr_nonnull(strstr(error.hint, "ephrun gc"));
	error_set(&error, ERROR_BUSY, "after %s", error.message);
	ck_assert_str_eq(error.message, "after cannot write: Disk quota exceeded");
	ck_assert_str_eq(error.hint, "");
}
END_TEST

START_TEST(every_code_has_a_name_of_its_own)
{
	for (ErrorCode code = 0; code < ERROR_CODE_COUNT; code++)
		ck_assert_int_eq(error_code_from_name(error_code_name(code)), code);
	ck_assert_int_eq(error_code_from_name("from_a_later_release"), ERROR_FAILED);
	ck_assert_int_eq(error_code_from_name(NULL), ERROR_FAILED);
	ck_assert(error_code_is_refusal(error_code_from_name("would_revert")));
	ck_assert(!error_code_is_refusal(ERROR_NO_SPACE));
}
END_TEST

UNIT_MAIN("error", a_message_reads_from_the_action_to_the_cause, the_cause_survives_long_names,
	  a_full_disk_has_its_own_code_and_a_cure, every_code_has_a_name_of_its_own)
