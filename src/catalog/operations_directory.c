#include "src/catalog/declare.h"

/* clang-format off */

const Operation directory_operations[] = {
	END,
};
