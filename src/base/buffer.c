#include "src/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "src/base/memory.h"

void buffer_clear(Buffer *buffer)
{
	free(buffer->data);
	*buffer = (Buffer){ 0 };
}

char *buffer_reserve(Buffer *buffer, size_t size)
{
	if (size > SIZE_MAX / 4 - buffer->size)
		out_of_memory();
	size_t needed = buffer->size + size + 1;
	if (!buffer->data || needed > buffer->capacity) {
		buffer->capacity = MAX(needed, buffer->capacity * 2 + 64);
		buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
		buffer->data[buffer->size] = '\0';
	}
	return buffer->data + buffer->size;
}

void buffer_commit(Buffer *buffer, size_t size)
{
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

void buffer_append(Buffer *buffer, const void *data, size_t size)
{
	char *end = buffer_reserve(buffer, size);

	if (size > 0)
		memcpy(end, data, size);
	buffer_commit(buffer, size);
}

void buffer_append_text(Buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_append_char(Buffer *buffer, char character)
{
	buffer_append(buffer, &character, 1);
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
	_cleanup_free_ char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		out_of_memory();
	buffer_append(buffer, text, (size_t)length);
}

void buffer_truncate(Buffer *buffer, size_t size)
{
	if (size >= buffer->size)
		return;
	buffer->size = size;
	buffer->data[size] = '\0';
}

void buffer_consume(Buffer *buffer, size_t size)
{
	size = MIN(size, buffer->size);
	if (size == 0)
		return;
	memmove(buffer->data, buffer->data + size, buffer->size - size);
	buffer_truncate(buffer, buffer->size - size);
}

const char *buffer_text(const Buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

char *buffer_take(Buffer *buffer)
{
	char *text = buffer->data ? buffer->data : xstrdup("");

	*buffer = (Buffer){ 0 };
	return text;
}

void buffer_put_u32(Buffer *buffer, uint32_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_put_u64(Buffer *buffer, uint64_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_put_string(Buffer *buffer, const char *text)
{
	size_t length = strlen(text);

	buffer_put_u32(buffer, (uint32_t)length);
	buffer_append(buffer, text, length + 1);
}

const void *reader_bytes(Reader *reader, size_t size)
{
	if (reader->failed || !reader->data || size > reader->size) {
		reader->failed = true;
		return NULL;
	}
	const char *bytes = reader->data;
	reader->data += size;
	reader->size -= size;
	return bytes;
}

static void read_into(Reader *reader, void *value, size_t size)
{
	const void *bytes = reader_bytes(reader, size);

	if (bytes)
		memcpy(value, bytes, size);
}

uint32_t reader_u32(Reader *reader)
{
	uint32_t value = 0;

	read_into(reader, &value, sizeof(value));
	return value;
}

uint64_t reader_u64(Reader *reader)
{
	uint64_t value = 0;

	read_into(reader, &value, sizeof(value));
	return value;
}

const char *reader_string(Reader *reader)
{
	size_t length = reader_u32(reader);
	const char *text = length < reader->size ? reader_bytes(reader, length + 1) : NULL;

	if (text && strnlen(text, length + 1) == length)
		return text;
	reader->failed = true;
	return "";
}
