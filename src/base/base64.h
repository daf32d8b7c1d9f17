/* Base64, in the standard alphabet. */
#pragma once

#include "src/base/buffer.h"

void base64_encode(Buffer *out, const char *data, size_t size);
/* Appends the bytes. White space is skipped, and the padding may be missing. False if @text is not base64. */
bool base64_decode(Buffer *out, const char *text, size_t size);
