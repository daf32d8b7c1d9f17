/*
 * Replaces secret values in a stream with a marker that names them, however the stream is cut into pieces. A value is
 * known as it is, as a terminal shows it, escaped for JSON once or twice, and within base64.
 */
#pragma once

#include "src/base/buffer.h"

/* A shorter value would be found in output that has nothing to do with it. */
#define REDACTED_SIZE_MIN 8

typedef struct Pattern Pattern;

/* Starts as { 0 }. */
typedef struct Redactions {
	Pattern **by_first_byte; /* NULL while there is none */
} Redactions;

void redactions_clear(Redactions *redactions);
/* @variable is NAME=VALUE. Adding a value again changes nothing. */
void redactions_add(Redactions *redactions, const char *variable);

/*
 * Appends the next piece of a stream to @out, which may be NULL. An end of it that may be the start of a value waits in
 * @held, unless the stream @ends. Gives the name of the last value that it found, or NULL.
 */
const char *redact(const Redactions *redactions, Buffer *held, const char *data, size_t size, bool ends, Buffer *out);
