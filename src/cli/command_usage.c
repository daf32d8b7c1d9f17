#include "src/cli/report.h"

const Reporter usage_reporters[OPERATION_COUNT] = { 0 };
