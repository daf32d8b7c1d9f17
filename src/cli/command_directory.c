#include "src/cli/report_parts.h"

const Reporter directory_reporters[OPERATION_COUNT] = { 0 };
