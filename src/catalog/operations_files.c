/* A session's files. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation files_operations[] = {
	END,
};
