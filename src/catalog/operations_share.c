/* Shared URLs. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation share_operations[] = {
	END,
};
