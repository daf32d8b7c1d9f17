#include "src/supervisor/operations.h"

const Route git_routes[OPERATION_COUNT] = { 0 };
