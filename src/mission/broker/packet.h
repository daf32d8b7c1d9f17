/* One packet between the supervisor and the broker; see protocol.h. @fds may be NULL. */
#pragma once

#include "src/base/json.h"
#include "src/base/socket.h"

int packet_send(int socket, const Json *packet, const FdList *fds, Error *error);
/* ERROR_UNAVAILABLE if the other side has hung up. */
Json *packet_receive(int socket, FdList *fds, Error *error);
