/* Takes keys out of a stream, however it is cut into parts. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/strlist.h"

#define CENSORED "[redacted]"

/* Starts as { 0 }. No key is empty. */
typedef struct Censor {
	StringList keys;
	Buffer held; /* what may be the start of one */
} Censor;

void censor_clear(Censor *censor);
/* Appends to @out all that can be told not to be a key; with @last, nothing is held back. */
void censor_pass(Censor *censor, const char *data, size_t size, bool last, Buffer *out);
