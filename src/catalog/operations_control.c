#include "src/catalog/declare.h"

/* clang-format off */

const Operation control_operations[] = {
	END,
};
