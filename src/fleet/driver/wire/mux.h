/*
 * Many channels over the one stream that a driver gives. Each is a stream socket at both ends, with a window of its
 * own, so one that nobody reads holds up no other. Only home opens them. A packet is a u32 channel, a u32 type, a u32
 * size and that many bytes. Whatever the peer sends, a mux holds a bounded amount.
 */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"

#define MUX_CHANNELS_MAX 768
/* The guest says this first. */
#define MUX_GREETING "ephrun-guest 1\n"

typedef struct MuxChannel {
	uint32_t id;
	int fd;
	int64_t credit; /* how much more the peer takes */
	Buffer pending; /* for `fd` */
	bool read_ended;
	bool peer_ended;
	bool peer_closed;
} MuxChannel;

typedef struct Mux {
	int input; /* neither blocks; they may be one */
	int output;
	/* In the guest: gives the socket of a new channel, or -1. */
	int (*open)(void *context);
	void *context;
	uint32_t last_id;
	Buffer in;
	Buffer out;
	MuxChannel *items;
	size_t count;
	size_t capacity;
} Mux;

/* Closes the channels, but not the stream. */
void mux_clear(Mux *mux);
/* Opens a channel, and takes over @fd. Past the limit it is just closed. */
void mux_add(Mux *mux, int fd);
/* Acts on the whole packets in `in`. */
int mux_digest(Mux *mux, Error *error);
/* Carries bytes until one of the @count @others is readable, and gives its index. */
int mux_run(Mux *mux, const int *others, size_t count, Error *error);
