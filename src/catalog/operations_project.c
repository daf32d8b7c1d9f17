#include "src/catalog/declare.h"

/* clang-format off */

const Operation project_operations[] = {
	END,
};
