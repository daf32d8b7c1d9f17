/* External drivers. */
#include "src/cli/report.h"

const Reporter driver_reporters[OPERATION_COUNT] = { 0 };
