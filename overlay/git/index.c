/* The format is that of gitformat-index(5), versions 2 to 4. */
#include "overlay/git/index.h"

#include <string.h>

#define INDEX_SIZE_MAX (256 * MIB)
#define STAT_BYTES_BEFORE_MODE 24
#define STAT_BYTES_AFTER_MODE 12
#define FLAG_EXTENDED 0x4000

static uint32_t take_number(Reader *reader, size_t size)
{
	const unsigned char *bytes = reader_bytes(reader, size);
	uint32_t number = 0;

	for (size_t i = 0; bytes && i < size; i++)
		number = number << 8 | bytes[i];
	return number;
}

static void keep_bytes(Reader *reader, size_t size, Buffer *entries)
{
	const void *bytes = reader_bytes(reader, size);

	if (bytes)
		buffer_append(entries, bytes, size);
}

static void take_entry(Reader *reader, uint32_t version, size_t hash_size, Buffer *entries)
{
	size_t before = reader->size;

	(void)reader_bytes(reader, STAT_BYTES_BEFORE_MODE);
	keep_bytes(reader, sizeof(uint32_t), entries);
	(void)reader_bytes(reader, STAT_BYTES_AFTER_MODE);
	keep_bytes(reader, hash_size, entries);
	uint32_t flags = take_number(reader, 2);
	buffer_put_u32(entries, flags);
	if (flags & FLAG_EXTENDED)
		keep_bytes(reader, 2, entries);
	/* Version 4 says how much of the last name to cut off, seven bits to a byte. */
	for (uint32_t byte = 0x80; version == 4 && (byte & 0x80);) {
		byte = take_number(reader, 1);
		buffer_append_char(entries, (char)byte);
	}
	keep_bytes(reader, strnlen(reader->data, reader->size) + 1, entries);
	if (version < 4)
		(void)reader_bytes(reader, (8 - (before - reader->size) % 8) % 8);
}

/* Appends the entries without what stat() said of their files. */
static bool read_entries(const Version *file, size_t hash_size, Buffer *entries)
{
	_cleanup_(buffer_clear) Buffer bytes = { 0 };
	Error unread;

	if (file->kind != VERSION_FILE || version_read(file, INDEX_SIZE_MAX, &bytes, &unread) < 0)
		return false;
	Reader reader = { .data = buffer_text(&bytes), .size = bytes.size };
	const char *signature = reader_bytes(&reader, 4);
	uint32_t version = take_number(&reader, 4);
	if (!signature || memcmp(signature, "DIRC", 4) != 0 || version < 2 || version > 4)
		return false;
	buffer_put_u32(entries, version == 4);
	for (uint32_t left = take_number(&reader, 4); left > 0 && !reader.failed; left--)
		take_entry(&reader, version, hash_size, entries);
	while (reader.size > hash_size && !reader.failed) {
		const char *extension = reader_bytes(&reader, 4);

		if (!extension || memcmp(extension, "link", 4) == 0)
			return false;
		(void)reader_bytes(&reader, take_number(&reader, 4));
	}
	return !reader.failed && reader.size == hash_size;
}

bool index_same_entries(const Version *a, const Version *b, size_t hash_size)
{
	_cleanup_(buffer_clear) Buffer left = { 0 };
	_cleanup_(buffer_clear) Buffer right = { 0 };

	return read_entries(a, hash_size, &left) && read_entries(b, hash_size, &right) && left.size == right.size &&
	       memcmp(buffer_text(&left), buffer_text(&right), left.size) == 0;
}
