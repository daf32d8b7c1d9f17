#include "src/cli/report_parts.h"

const Reporter secret_reporters[OPERATION_COUNT] = { 0 };
