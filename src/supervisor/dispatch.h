/* From a line on a connection to the handler of its operation. */
#pragma once

#include "src/supervisor/request.h"

/* For Connections. It runs in the loop's thread, and only hands the line to a job. */
void dispatch_line(Supervisor *supervisor, Connection *connection, const char *line, size_t size, int fd);
/* A Wait's `resume` for a request that has changed nothing: it finds its sandbox anew, and goes to its handler again.
 */
Handler dispatch_again;
/* Whether the caller of @request could also call the operation of this name. */
bool dispatch_may_call(const Request *request, const char *name);
