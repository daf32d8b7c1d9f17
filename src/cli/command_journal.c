#include "src/cli/report.h"

const Reporter journal_reporters[OPERATION_COUNT] = { 0 };
