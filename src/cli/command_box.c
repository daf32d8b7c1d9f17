/* Sessions that are made and used asynchronously. */
#include "src/cli/report.h"

const Reporter box_reporters[OPERATION_COUNT] = { 0 };
