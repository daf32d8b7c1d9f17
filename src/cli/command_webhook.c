/* Webhooks. */
#include "src/cli/report.h"

const Reporter webhook_reporters[OPERATION_COUNT] = { 0 };
