/*
 * Our standard streams. Other processes share them, so their flags are never changed: they may be blocking or not.
 * Failures are -1 and errno.
 */
#pragma once

#include <sys/types.h>

#include "src/base/macro.h"

typedef struct StandardStreams {
	bool has_input; /* stdin is not /dev/null */
	bool input_is_terminal;
	bool output_is_terminal;
	bool output_is_pipe;
	bool outputs_are_one; /* stdout and stderr lead to the same place */
} StandardStreams;

/* Call first: keeps our own descriptors from taking the place of a closed stream. Writing to one still fails. */
int standard_reserve(void);
StandardStreams standard_inspect(void);

/* Writes everything, however long that takes. */
int standard_write_all(int fd, const void *data, size_t size);
/* As read() and write(), but they wait only for a moment, and then give what they have or EAGAIN. */
ssize_t standard_read_briefly(void *data, size_t size);
ssize_t standard_write_briefly(int fd, const void *data, size_t size);
/* The signal that cuts those two short. It must not be blocked. */
#define STANDARD_WAKE_SIGNAL SIGURG
