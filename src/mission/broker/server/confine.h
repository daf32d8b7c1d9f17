/* What the broker gives up before it reads anything of a session. */
#pragma once

#include "src/base/error.h"

/* It can then run no program, signal or trace no process, and with Landlock write only in @directory. */
int confine_broker(const char *directory, Error *error);
