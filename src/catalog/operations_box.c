/* Sessions that are made and used asynchronously. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation box_operations[] = {
	END,
};
