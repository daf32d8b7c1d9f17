#include "src/cli/report_parts.h"

const Reporter library_reporters[OPERATION_COUNT] = { 0 };
