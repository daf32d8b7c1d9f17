/* Git, run inside a session. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation git_operations[] = {
	END,
};
