/* Gives each fuzz target the inputs that are kept for it: its seeds, and all that has ever broken it. */
#include "tests/fuzz/fuzz.h"

#include "tests/unit/unit.h"

/* The escapes are \\, \n, \r and \xNN. */
static void unescape(const char *line, Buffer *input)
{
	for (; *line; line++) {
		char byte = *line;

		if (byte == '\\' && *++line == 'x') {
			byte = (char)strtol((char[]){ line[1], line[2], '\0' }, NULL, 16);
			line += 2;
		} else if (byte == '\\' && *line != '\\') {
			byte = *line == 'n' ? '\n' : '\r';
		}
		buffer_append_char(input, byte);
	}
}

START_TEST(kept_inputs_break_no_target)
{
	for (const FuzzTarget *target = fuzz_targets; target < fuzz_targets + fuzz_target_count; target++) {
		_cleanup_free_ char *path = xasprintf("%s/tests/fuzz/%s.inputs", getenv("srcdir"), target->name);
		_cleanup_(strlist_clear) StringList lines = { 0 };
		_cleanup_(buffer_clear) Buffer text = { 0 };

		ck_assert_msg(read_file(AT_FDCWD, path, MIB, &text) == 0 && text.size > 0, "cannot read %s", path);
		fuzz_lines(&text, &lines);
		ARRAY_FOREACH(line, &lines) {
			_cleanup_(buffer_clear) Buffer input = { 0 };

			unescape(*line, &input);
			if (**line && **line != '#')
				target->run(&input);
		}
	}
}
END_TEST

UNIT_MAIN("fuzz", kept_inputs_break_no_target)
