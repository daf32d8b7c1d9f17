/* Serves a channel through a driver that has no `attach`: with its `exec`, `import` and `export`. */
#pragma once

#include "src/base/json.h"

/* In a process of its own. Takes over @socket. */
void plain_serve(const Json *record, int socket);
