#include "src/supervisor/extension.h"

const Extension box_extension = { 0 };
