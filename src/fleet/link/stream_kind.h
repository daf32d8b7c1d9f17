/*
 * A call can bring a stream: a socket on each side, ordered and with back-pressure, which lives until either side
 * closes it, however long after the answer. shutdown(SHUT_WR) is passed on. If the link fails, it just ends.
 */
#pragma once

#include <sys/socket.h>

/* The numbers are on the wire. */
typedef enum LinkStream {
	LINK_NO_STREAM,
	LINK_PACKETS, /* SOCK_SEQPACKET, with packets of 1 byte to 128 KiB */
	LINK_BYTES, /* SOCK_STREAM */
	LINK_BULK, /* SOCK_STREAM, by way of JetStream; for parcel.h */
} LinkStream;

static inline int link_socket_type(LinkStream kind)
{
	return kind == LINK_PACKETS ? SOCK_SEQPACKET : SOCK_STREAM;
}
