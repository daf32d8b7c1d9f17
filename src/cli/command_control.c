#include "src/cli/report_parts.h"

const Reporter control_reporters[OPERATION_COUNT] = { 0 };
