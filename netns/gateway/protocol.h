/*
 * What the supervisor and a session's gateway share. The gateway listens on a SOCK_SEQPACKET socket in the session's
 * directory. A request is one packet, a u32 GatewayRequest and its arguments, on a connection of its own. The answer
 * is a u32 0 and what the request gives, or a u32 1 and an Error: u32 code, u32 errno, message, hint.
 */
#pragma once

#include "src/base/macro.h"

#define GATEWAY_PROGRAM "ephrun-gateway"
/* Names in the session's directory. */
#define GATEWAY_SOCKET "gateway"
#define GATEWAY_BLOCKED "blocked"

#define GATEWAY_PACKET_MAX (128 * KIB)

/* Where the session finds its name server. */
#define GATEWAY_ADDRESS "127.0.0.53"
#define GATEWAY_DNS_PORT 53
/* On the same address. A server that binds every address could not have this port, so it is one that none wants. */
#define GATEWAY_PROXY_PORT 2

/* The descriptors that a gateway is started with. */
enum {
	GATEWAY_FD_CONTROL = 3, /* listens at GATEWAY_SOCKET */
	GATEWAY_FD_INIT, /* a pidfd: the gateway ends with that process */
	GATEWAY_FD_DOOR, /* src/base/door.h */
	GATEWAY_FD_RESOLVER, /* the name server's socket, inside */
	GATEWAY_FD_BLOCKED, /* GATEWAY_BLOCKED, to read and write */
	GATEWAY_FD_END,
};

/*
 * A gateway outlives upgrades, so a number keeps its meaning and its arguments: add new ones at the end. A gateway
 * answers one that it does not know with ERROR_UNSUPPORTED, and goes on under the rules that it has.
 */
typedef enum GatewayRequest {
	/*
	 * u32 1 if connections are to be led here; u32 1 if public addresses are open; u32 count, and that many rules.
	 * Names are answered only after the first of these. Gives a u32 Egress, and a string that says why if it is
	 * EGRESS_UNAVAILABLE.
	 */
	GATEWAY_SET_RULES = 1,
	/*
	 * The connection stays, and replaces the former. It gets a Blocked for each attempt that is new to the log, and
	 * each GatewayTick as one byte.
	 */
	GATEWAY_WATCH,
	/*
	 * u32 port in the session; u32 port on the host's loopback, or 0 for the one that it has, or any; u32 1 to let
	 * other users in. Gives the host's u32 port.
	 */
	GATEWAY_OPEN_PORT,
	/* u32 port in the session, or 0 for all. */
	GATEWAY_CLOSE_PORT,
	/* Gives for each that is open the u32 port in the session, and the host's. */
	GATEWAY_LIST_PORTS,
	/* Any number of u32 ports. Adds all or none. */
	GATEWAY_ADD_HOST_PORTS,
	/* Any number of strings, as upstream_parse() takes them. */
	GATEWAY_SET_UPSTREAM,
	/* Gives a string: how the upstream proxy last failed since this was last asked, or "". */
	GATEWAY_TAKE_UPSTREAM_FAULT,
	/* Opens the proxy inside, in place of nftables, unless those are in use already. */
	GATEWAY_START_PROXY,
	/* Answers the questions that wait, and ends. */
	GATEWAY_RETIRE,
	/*
	 * u32 port in the session, and with it an inlet: a SOCK_SEQPACKET socket that is served until it hangs up. Each
	 * packet on it brings one more socket, on which a connection to that port is sent, or which is closed.
	 */
	GATEWAY_OPEN_INLET,
} GatewayRequest;

/* One comes each second, for at least this long after a refusal, or a request to a gateway with no egress. */
#define GATEWAY_TICKING_MS 2000

typedef enum GatewayTick {
	TICK_MORE = 1,
	TICK_LAST,
} GatewayTick;

/* How connections leave a session. */
typedef enum Egress {
	EGRESS_NONE, /* nothing has been allowed yet */
	EGRESS_TRANSPARENT,
	EGRESS_UNAVAILABLE, /* the kernel lacks a part of nftables */
	EGRESS_PROXY,
} Egress;
