#include "src/supervisor/extension.h"

const Extension webhook_extension = { 0 };
