/* Reaching the supervisor, and starting it if nobody is there. */
#pragma once

#include "src/base/instance.h"

/* A connected socket to a supervisor that runs as our own user. However many callers race, one of them starts it. */
int launch_connect(const Instance *instance, Error *error);
/* The same, but it starts none and never waits. The socket does not block. */
int launch_connect_at_once(const Instance *instance, Error *error);
