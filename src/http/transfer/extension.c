#include "src/supervisor/extension.h"

const Extension transfer_extension = { 0 };
