#include "src/cli/report_parts.h"

const Reporter project_reporters[OPERATION_COUNT] = { 0 };
