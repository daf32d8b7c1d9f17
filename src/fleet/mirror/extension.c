#include "src/supervisor/extension.h"

const Extension mirror_extension = { 0 };
