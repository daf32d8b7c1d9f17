/*
 * The connections. We accept them ourselves and hand them to libmicrohttpd, so that a full server can choose whom to
 * drop, and so that a client which trickles has a deadline as one that is silent does.
 */
#pragma once

#include <microhttpd.h>

#include "src/base/error.h"

typedef struct Flow Flow;

/* Who makes way first when the server is full. */
typedef enum Standing {
	STANDING_STRANGER,
	STANDING_KNOWN, /* it has shown a token, but not in a request that is under way */
	STANDING_WORKING, /* never dropped for another */
} Standing;

typedef struct Peer {
	int fd;
	size_t index;
	unsigned neighbourhood; /* a hash of where it comes from */
	Standing standing;
	int64_t since_ms; /* of its standing */
	int64_t deadline_ms; /* 0 while we are not waiting for it to send */
	bool dropped;
	bool may_be_sending; /* a request that has been answered already */
	Flow *flow;
} Peer;

/* Borrows @listener. */
int peers_open(int listener, Error *error);
/* Does what is due. Gives the time until more is, in milliseconds. */
int64_t peers_tend(void);
/* libmicrohttpd has something new to do. */
void peers_stir(void);
void peers_stop_accepting(void);
void peers_close(void);
size_t peers_max(void);

Peer *peer_of(struct MHD_Connection *connection);
void peer_set_standing(Peer *peer, Standing standing);
/* From now, it has the server's timeout to send something. */
void peer_expect(Peer *peer);
/* Cuts the connection. The Peer goes later. */
void peer_drop(Peer *peer);
