/* A session's files on a worker. */
#include "src/cli/report.h"

const Reporter mirror_reporters[OPERATION_COUNT] = { 0 };
