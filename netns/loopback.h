/* A session's own loopback link. */
#pragma once

#include "src/base/error.h"

/* @netlink is a NETLINK_ROUTE socket that was made in the session's network namespace; it stays the caller's. */
int loopback_bring_up(int netlink, Error *error);
