/* The HTTP server and the console. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation serve_operations[] = {
	END,
};
