#include "src/supervisor/extension.h"

const Extension link_extension = { 0 };
