#include "src/supervisor/operations.h"

const Route exec_routes[OPERATION_COUNT] = { 0 };
