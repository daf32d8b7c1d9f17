/*
 * All channels: their opening, their frames' way through the server, and their end when a peer falls silent. A call is
 * a channel of packets, and its stream the channel with the next id. No packet is sent before the other end has
 * accepted, so an opening that is repeated never runs a method twice.
 */
#pragma once

#include "src/base/json.h"
#include "src/base/socket.h"

int switchboard_open(Error *error);
/* For the keeper, on each connection. */
int switchboard_listen(Error *error);
/* A peer may have restarted, or frames been lost. It takes no lock. */
void switchboard_probe_soon(void);
/* The supervisor's message `call`. Takes the descriptors. */
void switchboard_call(const Json *call, FdList *fds);
/* Serves the channels until the supervisor's socket is readable. */
void switchboard_run(void);
/* Tells every peer, and takes no more. */
void switchboard_close(void);
