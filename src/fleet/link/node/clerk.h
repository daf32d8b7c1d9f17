/* Answers the supervisor's queries of the server, each on a thread, so that none holds up a renewal or a frame. */
#pragma once

#include "src/base/json.h"

/* Takes over both. */
void clerk_take(Json *message, int socket);
void clerk_stop(void);
