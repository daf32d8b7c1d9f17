/* The command reference, docs/commands.md. */
#pragma once

#include "src/base/buffer.h"

void reference_write(Buffer *out);
/* The part of it that ephrun(1) has: no JSON, and only what can be typed. */
void reference_write_command_line(Buffer *out);
