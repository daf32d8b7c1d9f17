/* Sandboxes and their layers. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation manage_operations[] = {
	END,
};
