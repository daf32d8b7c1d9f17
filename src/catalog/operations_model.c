#include "src/catalog/declare.h"

/* clang-format off */

const Operation model_operations[] = {
	END,
};
