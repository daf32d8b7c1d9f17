/*
 * Carries a command's stream between a client here and the twin's init. If the link breaks, the client gets the rest
 * of the output from the log that the line brings home, and its input goes by a new stream.
 */
#pragma once

#include "src/fleet/remote/tether.h"

/* Both sockets are borrowed. The command is one that @tether follows, or has followed. */
int conduit_start(Tether *tether, uint32_t number, int client, int far, bool is_starter, Error *error);
/* A new stream to the running command, as runtime_attach() would make it. */
int conduit_attach(Tether *tether, uint32_t number, Error *error);
