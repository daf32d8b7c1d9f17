#include "src/supervisor/operations.h"

const Route manage_routes[OPERATION_COUNT] = { 0 };
