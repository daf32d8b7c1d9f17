/* The operations that take a command's stream, `run` and `attach`, from the request to the command's ending. */
#pragma once

#include "src/cli/console.h"
#include "src/client/call.h"

/*
 * Adds to @params what our standard streams call for, and carries @call through, which must have them as its own.
 * Where the supervisor's answer is not waited for, the result is what the stream said. Returns true if Ctrl-C ended
 * the command, so that we should die of SIGINT too.
 */
bool run_command(Call *call, Json *params, Console *console);
