/*
 * A file's stream: a SOCK_SEQPACKET socket pair between a client and the porter, a process in the session that has the
 * file open. As with a command's stream (stream.h), the supervisor only passes it along, no descriptor of the session's
 * comes out, and what the porter says must be checked.
 *
 * A packet is one type byte and its payload. Numbers are as buffer_put_u32() and buffer_put_u64() write them.
 */
#pragma once

#include "src/base/macro.h"

#define FILE_STREAM_PAYLOAD_MAX (64 * KIB)

typedef enum FileStreamPacket {
	FILE_STREAM_DATA = 1, /* bytes of the file, from either side */

	/* From the client. One that hangs up before either of these has changed nothing. */
	FILE_STREAM_WANT = 2, /* download: u64 offset, u64 count. The porter sends that much, and hangs up */
	FILE_STREAM_COMMIT = 3, /* upload: the file is whole */

	/* From the porter. */
	FILE_STREAM_OUTCOME = 16, /* upload, and the last: u32 errno, or 0 once the file is in place */
} FileStreamPacket;
