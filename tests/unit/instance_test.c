/* Where state and settings are, for each kind of environment. */
#include "src/base/instance.h"
#include "tests/unit/unit.h"

static void assert_places(const char *state_directory, const char *settings_path)
{
	_cleanup_(instance_clear) Instance instance = { 0 };
	Error error;

	assert_ok(instance_locate(&instance, &error), error);
	ck_assert_str_eq(instance.state_directory, state_directory);
	ck_assert_str_eq(instance.settings_path, settings_path);
}

START_TEST(the_most_specific_variable_wins)
{
	clearenv();
	setenv("HOME", "/h", 1);
	setenv("XDG_STATE_HOME", "relative", 1);
	setenv("EPHRUN_HOME", "", 1);
	assert_places("/h/.local/state/ephrun", "/h/.config/ephrun/ephrun.conf");
	setenv("XDG_STATE_HOME", "/s", 1);
	setenv("XDG_CONFIG_HOME", "/c", 1);
	assert_places("/s/ephrun", "/c/ephrun/ephrun.conf");
	setenv("EPHRUN_HOME", "/e", 1);
	assert_places("/e", "/e/ephrun.conf");
	ck_assert_int_eq(chdir("/usr"), 0);
	setenv("EPHRUN_HOME", "e", 1);
	assert_places("/usr/e", "/usr/e/ephrun.conf");
}
END_TEST

START_TEST(what_is_missing_is_named)
{
	Instance instance;
	Error error;

	clearenv();
	ck_assert_int_eq(instance_locate(&instance, &error), -1);
	ck_assert_ptr_nonnull(strstr(error.hint, "EPHRUN_HOME"));
	ck_assert_ptr_null(instance_find_program("ephrun-absent", &error));
	ck_assert_ptr_nonnull(strstr(error.message, "ephrun-absent"));
}
END_TEST

UNIT_MAIN("instance", the_most_specific_variable_wins, what_is_missing_is_named)
