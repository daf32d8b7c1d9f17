/*
 * The frames on a channel between a session at home and its guest: a u32 type, a u32 size and a payload in the wire
 * form of buffer.h. Home opens every channel, and its first frame says what the channel is for.
 */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"

#define FRAMES_VERSION 1
#define FRAME_CHUNK (64 * KIB)
/* A command's arguments and variables must fit. */
#define FRAME_MAX (8 * MIB)

typedef enum FrameType {
	FRAME_FAILED = 1, /* string message; the last */

	/* Files. Home sends SYNC, its entries and DONE. The guest answers APPLIED, its own entries and DONE. */
	FRAME_SYNC, /* u64 generation, u32 whether to answer with entries, the plan */
	FRAME_APPLIED,
	FRAME_DIRECTORY, /* string path, u32 mode */
	FRAME_LINK, /* string path, string target */
	FRAME_FILE, /* string path, u32 mode, u64 nanoseconds of its time. CONTENTs and a FILE_END follow */
	FRAME_CONTENT, /* u64 offset, bytes */
	FRAME_FILE_END, /* u64 size */
	FRAME_GONE, /* string path; a directory's comes after those of all that it held */
	FRAME_DONE, /* from the guest: a u32 for each port on which it listens */

	/* A command. */
	FRAME_RUN, /* see order.h */
	FRAME_INPUT, /* bytes, or none for the end. The next waits for INPUT_TAKEN */
	FRAME_INPUT_TAKEN,
	FRAME_SIGNAL, /* u32 */
	FRAME_RESIZE, /* u32 rows, u32 columns */
	FRAME_OUTPUT_CLOSED, /* u32 1 or 2 */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_EXIT, /* u32 exit code, u32 signal or 0, u32 1 if it left processes; the channel ends with the last of
		       them */

	/* Connections. After ARRIVAL or CONNECT the channel carries bare bytes. */
	FRAME_ACCEPT,
	FRAME_ARRIVAL_TCP, /* u32 address, u32 port, as numbers */
	FRAME_ARRIVAL_EPHRUN,
	FRAME_QUERY, /* a DNS message; home answers with another */
	FRAME_CONNECT, /* u32 port */
} FrameType;

typedef struct Frame {
	uint32_t type;
	Reader payload; /* good until the next read from its channel */
} Frame;

typedef struct Channel {
	int fd; /* blocks */
	int patience_ms; /* for each read or write; 0 for no limit */
	Buffer in;
	size_t taken;
	Buffer out;
} Channel;

#define CHANNEL_ON(descriptor) ((Channel){ .fd = (descriptor) })

void channel_close(Channel *channel);
/* These fail with ERROR_UNAVAILABLE when the peer is gone, is silent for too long, or breaks the form. */
int channel_queue(Channel *channel, FrameType type, const void *data, size_t size, Error *error);
int channel_flush(Channel *channel, Error *error);
int channel_send(Channel *channel, FrameType type, const void *data, size_t size, Error *error);
int channel_send_numbers(Channel *channel, FrameType type, const uint32_t *numbers, size_t count, Error *error);
int channel_send_failure(Channel *channel, const Error *failure);
int channel_expect(Channel *channel, Frame *frame, Error *error);
/* The two halves of that, for a loop of one's own: one read, and then frames until it gives 0. */
int channel_fill(Channel *channel, Error *error);
int channel_next(Channel *channel, Frame *frame, Error *error);
/* Makes an error of a FAILED, with its text made safe to show; or of any other frame that has no place here. */
int frame_to_error(Frame *frame, Error *error);
/* Carries bytes both ways between the channel and @socket, until both have ended. */
void channel_splice(Channel *channel, int socket);
