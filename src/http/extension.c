#include "src/supervisor/extension.h"

const Extension serve_extension = { 0 };
