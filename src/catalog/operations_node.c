/* The nodes of a fleet. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation node_operations[] = {
	END,
};
