#include "src/cli/report.h"

const Reporter mcp_reporters[OPERATION_COUNT] = { 0 };
