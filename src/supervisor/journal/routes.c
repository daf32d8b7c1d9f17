#include "src/supervisor/operations.h"

const Route journal_routes[OPERATION_COUNT] = { 0 };
