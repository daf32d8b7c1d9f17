/* Prints docs/commands.md, for `make update-docs`; with --command-line, the body of ephrun(1). */
#include <stdlib.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/cli/reference.h"

int main(int argc, char **argv)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (argc > 1 && text_equal(argv[1], "--command-line"))
		reference_write_command_line(&text);
	else
		reference_write(&text);
	return write_all(STDOUT_FILENO, text.data, text.size) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
