/* The HTTP server and the console. */
#include "src/cli/report.h"

const Reporter serve_reporters[OPERATION_COUNT] = { 0 };
