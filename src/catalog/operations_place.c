/* Risk, placement and quotas. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation place_operations[] = {
	END,
};
