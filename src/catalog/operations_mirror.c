/* A session's files on a worker. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation mirror_operations[] = {
	END,
};
