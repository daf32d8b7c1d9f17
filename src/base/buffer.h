/* A growing run of bytes, and a bounds-checked reader for bytes that came over a wire. */
#pragma once

#include "src/base/macro.h"

/* Starts as { 0 }. Once anything was added, a NUL follows the last byte. */
typedef struct Buffer {
	char *data;
	size_t size;
	size_t capacity;
} Buffer;

void buffer_clear(Buffer *buffer);
/* Makes room for @size more bytes and returns where they go; buffer_commit() then counts those that were written. */
char *buffer_reserve(Buffer *buffer, size_t size);
void buffer_commit(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *data, size_t size);
void buffer_append_text(Buffer *buffer, const char *text);
void buffer_append_char(Buffer *buffer, char character);
_printf_(2, 3) void buffer_printf(Buffer *buffer, const char *format, ...);
void buffer_truncate(Buffer *buffer, size_t size);
/* Drops the first @size bytes. */
void buffer_consume(Buffer *buffer, size_t size);
/* The bytes as a string; never NULL. */
const char *buffer_text(const Buffer *buffer);
/* Hands the bytes over as an allocated string, and leaves the buffer empty. */
char *buffer_take(Buffer *buffer);

/* The wire form, in this machine's byte order. A string is its length, its bytes and a NUL. */
void buffer_put_u32(Buffer *buffer, uint32_t value);
void buffer_put_u64(Buffer *buffer, uint64_t value);
void buffer_put_string(Buffer *buffer, const char *text);

/* A read past the end sets `failed` and gives 0 or "", so one check after the last read is enough. */
typedef struct Reader {
	const char *data;
	size_t size;
	bool failed;
} Reader;

/* NULL if fewer than @size bytes are left. */
const void *reader_bytes(Reader *reader, size_t size);
uint32_t reader_u32(Reader *reader);
uint64_t reader_u64(Reader *reader);
const char *reader_string(Reader *reader);
