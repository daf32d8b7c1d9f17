#include "src/cli/report.h"

const Reporter setup_reporters[OPERATION_COUNT] = { 0 };
