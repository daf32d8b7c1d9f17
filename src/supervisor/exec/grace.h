/* `grace_s`: time for a session's commands to end before it is published or discarded. */
#pragma once

#include "src/supervisor/request.h"

/*
 * False once the sessions with these names run no command, or the request's time is up. Else the caller returns
 * REQUEST_PASSED_ON, and @again gets the request later and asks again. As the time begins, all of the sessions'
 * processes get @signal, unless it is 0.
 */
bool grace_continues(Request *request, const StringList *names, int signal, Handler *again);
