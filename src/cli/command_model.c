#include "src/cli/report_parts.h"

const Reporter model_reporters[OPERATION_COUNT] = { 0 };
