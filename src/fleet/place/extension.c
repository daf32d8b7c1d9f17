#include "src/supervisor/extension.h"

const Extension place_extension = { 0 };
