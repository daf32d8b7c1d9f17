/* Events, traces and the health of the supervisor. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation journal_operations[] = {
	END,
};
