/* Prints docs/commands.md, for `make update-docs`. */
#include <stdlib.h>

#include "src/base/file.h"
#include "src/cli/reference.h"

int main(void)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	reference_write(&text);
	return write_all(STDOUT_FILENO, text.data, text.size) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
