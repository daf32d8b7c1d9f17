/* Tokens for the HTTP API. */
#include "src/cli/report.h"

const Reporter token_reporters[OPERATION_COUNT] = { 0 };
