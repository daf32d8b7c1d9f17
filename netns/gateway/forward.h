/* Ports that lead from the host's loopback into the session, and from the session's to a service of the host. */
#pragma once

#include "netns/gateway/control.h"

CallHandler forward_open_port, forward_close_port, forward_list_ports, forward_add_host_ports, forward_open_inlet;
