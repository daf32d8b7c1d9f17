/* What exec, command.write and command.read answer: how the command stands, and a passage of its output. */
#pragma once

#include "src/supervisor/command.h"

/* With the output that no such answer has held yet. */
Retell answer_with_news;
/* With stdout and stderr apart. */
Retell answer_with_streams;
/* With the lines that the request names. */
Retell answer_with_lines;
