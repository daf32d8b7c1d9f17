/* Webhooks. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation webhook_operations[] = {
	END,
};
