#include "src/catalog/declare.h"

/* clang-format off */

const Operation secret_operations[] = {
	END,
};
