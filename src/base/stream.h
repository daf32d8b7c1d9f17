/*
 * A command's stream: a SOCK_SEQPACKET socket pair between a client and the init that runs the command. The
 * supervisor only passes it along, so a command and its client go on when the supervisor dies, and no descriptor of
 * the host ever reaches the session's processes.
 *
 * A packet is one type byte and its payload. Numbers are as buffer_put_u32() writes them. Unknown types are skipped.
 *
 * Init stops receiving just before STREAM_EXIT, so a client that gets EPIPE should go on reading. The input that it
 * counts as unread includes every packet that was sent successfully and not consumed.
 */
#pragma once

#include "src/base/macro.h"

#define STREAM_PAYLOAD_MAX (64 * KIB)

typedef enum StreamPacket {
	/* From the client. */
	STREAM_INPUT =
		1, /* bytes. The next may follow only after STREAM_INPUT_TAKEN, so signals never queue behind input */
	STREAM_INPUT_END = 2, /* nothing */
	STREAM_SIGNAL = 3, /* u32 signal, for the command's process group */
	STREAM_RESIZE = 4, /* u32 rows, u32 columns */
	STREAM_OUTPUT_CLOSED = 5, /* u32 1 or 2: nobody reads that stream any more, so the command should get SIGPIPE */
	STREAM_DETACH = 6, /* nothing. The command goes on; if the client that started it just hangs up, it is ended */
	STREAM_LOOK_ON = 7, /* nothing. From now on the client is like one that attached: its hanging up ends nothing */
	/* For a relay, whose own hanging up ends nothing from then on, and which tells of its client's by the second.
	 */
	STREAM_RELAYED = 8,
	STREAM_HUNG_UP = 9,

	/* From init. */
	STREAM_STDOUT = 16, /* bytes; also all that a terminal gives */
	STREAM_STDERR = 17, /* bytes */
	STREAM_INPUT_TAKEN = 18, /* nothing */
	STREAM_STOPPED = 19, /* u32 signal: the command was suspended, and waits for SIGCONT */
	/*
	 * The last: u32 exit code, u32 signal or 0, u32 1 if it timed out, u32 bytes of input left unread. Then perhaps
	 * u32 1 if the session hit a limit or was refused a host, of which the supervisor's answer tells more.
	 */
	STREAM_EXIT = 20,
} StreamPacket;

/* The exit codes that ephrun gives a command by itself. */
enum {
	EXIT_TIMED_OUT = 124,
	EXIT_EPHRUN_FAILED = 125,
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128,
};
