#include "src/supervisor/extension.h"

const Extension remote_extension = { 0 };
