/* Tells a caller of the commands that still run in a session. */
#pragma once

#include "src/supervisor/session.h"

/* One warning for each: its id, its words, and then @what. Needs the session's lock. */
void running_warn(Request *request, Session *session, const char *what);
