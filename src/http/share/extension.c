#include "src/supervisor/extension.h"

const Extension share_extension = { 0 };
