#include "src/cli/report.h"

const Reporter manage_reporters[OPERATION_COUNT] = { 0 };
