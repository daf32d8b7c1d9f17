/* Shared URLs. */
#include "src/cli/report.h"

const Reporter share_reporters[OPERATION_COUNT] = { 0 };
