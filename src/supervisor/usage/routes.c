#include "src/supervisor/operations.h"

const Route usage_routes[OPERATION_COUNT] = { 0 };
