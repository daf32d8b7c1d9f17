/* Tokens for the HTTP API. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation token_operations[] = {
	END,
};
