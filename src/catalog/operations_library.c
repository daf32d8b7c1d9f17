#include "src/catalog/declare.h"

/* clang-format off */

const Operation library_operations[] = {
	END,
};
