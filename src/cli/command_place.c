/* Risk, placement and quotas. */
#include "src/cli/report.h"

const Reporter place_reporters[OPERATION_COUNT] = { 0 };
