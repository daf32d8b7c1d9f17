/* Signed URLs for one file. */
#include "src/cli/report.h"

const Reporter transfer_reporters[OPERATION_COUNT] = { 0 };
