/*
 * Between the supervisor and ephrun-node: a SOCK_SEQPACKET socket, with one JSON object in each packet. By "type":
 *
 *   join    first, to it: the settings, and "holder"; with a memory file that holds the TrafficCounters
 *   advert  to it: {"advert", "urgent"}
 *   leave   to it: give up the lease and exit. If the socket just ends, the lease stays for the next supervisor
 *   call    either way: {"node", "method", "order", "stream"}, with the call's socket and perhaps its stream
 *   query   to it: {"verb", "node", "draining"}, with a socket for the answer
 *   answer  from it: {"epoch"} or {"error"}, with that socket, so that it comes after the news that it caused
 *   state   from it: {"connected", "problem", "url", "role", "lease_ms", "epoch", "trusted_until_ms"}
 *   node    from it: {"name", "epoch", "run", "protocol", "draining", "advert"} or {"name", "removed"}
 */
#pragma once

#include <stdatomic.h>

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/base/socket.h"

#define NODE_PROGRAM "ephrun-node"
/* Of all that nodes send each other and keep on the server. */
#define FLEET_PROTOCOL 1
#define NODE_NAME_MAX 63
#define METHOD_NAME_MAX 64
#define NODES_MAX 10000
#define PACKET_MAX (128 * KIB)
#define LEASE_DEFAULT_MS (15 * SECOND_MS)
#define LEASE_MIN_MS SECOND_MS
#define LEASE_MAX_MS (10 * MINUTE_MS)

/* The first byte of each packet on a call's socket. The rest is JSON text. */
enum {
	CALL_PART = 'p', /* more of this message follows */
	CALL_LAST = 'l',
	CALL_BROKEN = 'b', /* from ephrun-node: why the call has failed */
};

typedef struct TrafficCounters {
	atomic_uint_least64_t sent_bytes;
	atomic_uint_least64_t received_bytes;
	atomic_int_least64_t pulse_ms; /* by monotonic_ms(); the supervisor sets it each second */
} TrafficCounters;

/* Letters, digits, '-' and '_', so that it is one word of a subject. */
bool node_name_is_valid(const char *name);
/* For a lease's deadline: this clock goes on while the machine sleeps. */
static inline int64_t boot_ms(void)
{
	return clock_ms(CLOCK_BOOTTIME);
}

Json *control_new(const char *type);
/* -1 and errno. @fds may be NULL. */
int control_send(int socket, const Json *message, const FdList *fds);
/* NULL once the socket has ended. What is no JSON reads as an empty object. */
Json *control_receive(int socket, FdList *fds);
