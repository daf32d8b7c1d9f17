/*
 * What the supervisor and ephrun-share, the router of shared URLs, have in common. The router listens on a
 * SOCK_SEQPACKET socket. A request is one packet, a u32 RouterRequest and its arguments, on a connection of its own.
 * The answer is a u32: 0, or an errno.
 */
#pragma once

#include "src/base/macro.h"

#define ROUTER_PROGRAM "ephrun-share"
#define ROUTER_PACKET_MAX KIB
#define SHARES_MAX 256

/* The descriptors that a router is started with. Both listen. */
enum {
	ROUTER_FD_CONTROL = 3,
	ROUTER_FD_PUBLIC,
	ROUTER_FD_END,
};

/* A router outlives upgrades, so a number keeps its meaning and its arguments. It ends once it has no share left. */
typedef enum RouterRequest {
	/*
	 * Strings: the share's id, its URL. u32 port in the session, u32 1 to keep the Host, u64 expiry or 0. With them
	 * comes an inlet; see GATEWAY_OPEN_INLET. For an id that it has, the open connections go on. The request's own
	 * connection stays until the router has lost the share.
	 */
	ROUTER_OFFER = 1,
	/* String: an id. Answered once its connections are cut. */
	ROUTER_WITHDRAW,
} RouterRequest;
