#include "src/supervisor/operations.h"

const Route files_routes[OPERATION_COUNT] = { 0 };
