/* The client's part of `shutdown` with `hand_over`. */
#pragma once

#include "src/client/call.h"

/* For a call that is over: waits for the supervisor's end, and starts the next. */
void hand_over_finish(Call *call);
