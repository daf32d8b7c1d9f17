/* Sessions and commands, as programs drive them. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation exec_operations[] = {
	END,
};
