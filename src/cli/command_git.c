/* Git, run inside a session. */
#include "src/cli/report.h"

const Reporter git_reporters[OPERATION_COUNT] = { 0 };
