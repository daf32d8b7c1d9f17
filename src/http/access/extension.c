#include "src/supervisor/extension.h"

const Extension access_extension = { 0 };
