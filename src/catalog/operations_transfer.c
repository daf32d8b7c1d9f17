/* Signed URLs for one file. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation transfer_operations[] = {
	END,
};
