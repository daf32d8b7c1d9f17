/* The nodes of a fleet. */
#include "src/cli/report.h"

const Reporter node_reporters[OPERATION_COUNT] = { 0 };
