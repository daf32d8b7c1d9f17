/*
 * Stands in for a running command: its output comes out of our streams, and our input, signals and window size go to
 * it. Whatever init sends is treated as hostile. The supervisor is not needed, though its answer is heard meanwhile.
 */
#pragma once

#include "src/cli/standard.h"
#include "src/client/call.h"

typedef struct RelayOptions {
	StandardStreams streams;
	bool raw; /* the command's terminal takes the place of ours */
	bool attached; /* the command does not depend on us, so we can detach from it */
	bool discard_output;
	bool *screen_is_taken; /* kept up to date: the command draws on the alternate screen */
} RelayOptions;

typedef enum RelayEnding {
	RELAY_CLOSED, /* the stream ended without saying how the command did */
	RELAY_EXITED,
	RELAY_DETACHED,
} RelayEnding;

typedef struct RelayResult {
	RelayEnding ending;
	int exit_code;
	bool timed_out;
	bool has_news; /* the supervisor's answer tells of a limit or a refusal */
	bool interrupted; /* our terminal sent SIGINT, and the command died of it */
	uint64_t received[2]; /* bytes of stdout and of stderr */
	int write_errnum; /* why some of its output was lost, or 0 */
} RelayResult;

/* Returns with the terminal and the handling of signals as they were, but for SIGPIPE, which stays blocked. */
int relay_run(int stream, Call *call, const RelayOptions *options, RelayResult *result, Error *error);
