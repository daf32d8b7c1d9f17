#include "src/cli/report.h"

const Reporter files_reporters[OPERATION_COUNT] = { 0 };
