/* The command reference, docs/commands.md. */
#pragma once

#include "src/base/buffer.h"

void reference_write(Buffer *out);
