/*
 * What an owner and a worker say about a session's processes. The owner makes every call. Each has the twin's address,
 * and all but `open` the `run` that `open` gave it: that stands for one life of the twin's init.
 */
#pragma once

#include "runtime/wire.h"

/* Init's own messages are passed on as they are, so both sides must lay them out alike. */
#define REMOTE_FORM (100 * 1 + 10 * WIRE_VERSION + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))

#define METHOD_OPEN "remote.open" /* an order, `run`, `git`. Starts the twin, and gives `home` and `isolation` */
#define METHOD_AMEND "remote.amend" /* an order. Gives `stopped` */
#define METHOD_STOP "remote.stop"
#define METHOD_PING "remote.ping" /* needs no twin */
#define METHOD_LINE "remote.line" /* with the line, and `inlets` */
#define METHOD_START "remote.start" /* a command and `inlets`, and perhaps its stream */
#define METHOD_ASK "remote.ask" /* `type` and `body` of a request to init, and perhaps a stream. Gives `body` */
#define METHOD_PORTS "remote.ports" /* gives `ports` */
#define METHOD_CONNECT "remote.connect" /* `port`, and a stream for the connection */
#define METHOD_ACCEPT "remote.accept" /* the `id` of a LINE_KNOCK, and a stream for the connection */
#define METHOD_PROGRAM "remote.program" /* `name`. Gives the `path` of the twin's agent */
#define METHOD_HOME "remote.home" /* `pull`, and a stream for satchel.h */

/* In the answer of `open`, and the failure of a `start` whose number is taken: the twin's last number. */
#define LAST_COMMAND "last_command"

/* A worker that keeps its lease and never answers must not hold a session's lock, or a thread, for good. */
#define CALL_TIMEOUT_MS (2 * MINUTE_MS)
/* For a call that may start a guest, or go through many files. */
#define LONG_CALL_TIMEOUT_MS HOUR_MS

/* The line is a stream of packets: one type byte and its payload. Unknown types are skipped. */
typedef enum LinePacket {
	/* From the owner. */
	LINE_FOLLOW = 1, /* u32 command, u64 the byte of its log to go on from */
	LINE_ABANDON = 2, /* u32 command: it is to be killed, or never to start */
	LINE_READY = 3, /* u32 command: of those up to it, any that has not been named is abandoned */

	/* From the worker. */
	LINE_OUTPUT = 16, /* u32 command, u64 byte, u64 lines before it if a gap is, then records of the log */
	LINE_ENDED = 17, /* u32 command, then its record as JSON. It follows the last output */
	LINE_BLOCKED = 18, /* u64 how many milliseconds ago, then a Blocked */
	LINE_KNOCK = 19, /* u32 id, u32 port: a connection to an inlet, or with port 0 to ephrun itself */
	LINE_STOPPED = 20, /* the run is over. The last */
} LinePacket;

#define LINE_PACKET_MAX (128 * KIB)
/* Inlets are the ports in a session that lead to its owner: the host's, and the pass for models and forges. */
#define INLETS_MAX 65
