#include "src/supervisor/extension.h"

const Extension driver_extension = { 0 };
