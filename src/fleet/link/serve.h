/* The called side of link.h. */
#pragma once

#include "src/base/socket.h"
#include "src/fleet/link/link.h"

const LinkMethod *serve_find_method(const char *name);
/* ephrun-node's message `call`, which a job then serves. Takes the descriptors. */
void serve_call(Supervisor *supervisor, const Json *message, FdList *fds);
