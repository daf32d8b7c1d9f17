/* What sessions are doing, and what they use. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation usage_operations[] = {
	END,
};
