/* External drivers. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation driver_operations[] = {
	END,
};
