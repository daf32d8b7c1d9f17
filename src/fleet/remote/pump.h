/* Sockets that carry a connection on. */
#pragma once

#include "netns/address.h"
#include "src/base/error.h"

/* Connects @fd, which does not block. Fails with errno. */
int pump_connect(int fd, const Address *address, uint16_t port);
/* Takes over both, and has a thread pass bytes and ends each way until neither has any more. */
int pump_start(int first, int second, Error *error);
