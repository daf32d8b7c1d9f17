#include "src/fleet/mirror/entry.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "overlay/tree.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define NANOSECONDS 1000000000

int refuse_peer(Error *error, const char *format, ...)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	char problem[400];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem, sizeof(problem), format, arguments);
	va_end(arguments);
	text_append_escaped(&shown, problem);
	error_set(error, ERROR_FORBIDDEN, "the other node sent %s", buffer_text(&shown));
	return error_hint(error, "nothing of it was taken; if both nodes run the same ephrun, do not trust that one");
}

void number_write(Buffer *out, uint64_t number, size_t width)
{
	for (size_t i = 0; i < width; i++)
		buffer_append_char(out, (char)(number >> 8 * i));
}

uint64_t number_read(Reader *reader, size_t width)
{
	const uint8_t *bytes = reader_bytes(reader, width);
	uint64_t number = 0;

	for (size_t i = 0; bytes && i < width; i++)
		number |= (uint64_t)bytes[i] << 8 * i;
	return number;
}

void entry_list_clear(EntryList *entries)
{
	buffer_clear(&entries->bytes);
	free(entries->items);
	*entries = (EntryList){ 0 };
}

void entry_write(Buffer *out, const Entry *entry)
{
	buffer_append(out, entry->name, strlen(entry->name) + 1);
	number_write(out, entry->kind, 1);
	if (entry->kind == ENTRY_ABSENT)
		return;
	number_write(out, entry->mode, 2);
	number_write(out, (uint64_t)entry->mtime.tv_sec, 8);
	number_write(out, (uint64_t)entry->mtime.tv_nsec, 4);
	if (entry->kind == ENTRY_FILE)
		number_write(out, entry->size, 8);
	if (entry->kind == ENTRY_FILE || entry_is_directory(entry))
		buffer_append(out, entry->digest.bytes, DIGEST_SIZE);
	if (entry->kind == ENTRY_LINK)
		buffer_append(out, entry->target, strlen(entry->target) + 1);
}

static const char *read_text(Reader *reader)
{
	const char *text = reader_bytes(reader, reader->size ? strnlen(reader->data, reader->size) + 1 : 1);

	return text ?: "";
}

static int read_entry(Reader *reader, Entry *entry, Error *error)
{
	entry->name = read_text(reader);
	uint64_t kind = number_read(reader, 1);
	uint64_t nanoseconds = 0;

	if (kind >= ENTRY_KIND_COUNT)
		return refuse_peer(error, "'%.100s' as a kind of file that does not travel", entry->name);
	entry->kind = (EntryKind)kind;
	if (kind != ENTRY_ABSENT) {
		entry->mode = (mode_t)number_read(reader, 2);
		entry->mtime.tv_sec = (time_t)number_read(reader, 8);
		nanoseconds = number_read(reader, 4);
	}
	if (kind == ENTRY_FILE)
		entry->size = number_read(reader, 8);
	const void *digest = kind == ENTRY_FILE || entry_is_directory(entry) ? reader_bytes(reader, DIGEST_SIZE) : NULL;
	if (digest)
		memcpy(entry->digest.bytes, digest, DIGEST_SIZE);
	if (kind == ENTRY_LINK)
		entry->target = read_text(reader);
	if (reader->failed)
		return refuse_peer(error, "a list of files that is cut short");
	if (entry->mode & ~(mode_t)ACCESSPERMS || nanoseconds >= NANOSECONDS || entry->size > ENTRY_SIZE_MAX)
		return refuse_peer(error, "'%.100s' with a mode, a time or a size that is out of range", entry->name);
	if (entry->target && (!*entry->target || strlen(entry->target) >= PATH_MAX))
		return refuse_peer(error, "the link '%.100s' with a target that is empty or too long", entry->name);
	entry->mtime.tv_nsec = (long)nanoseconds;
	return 0;
}

static bool is_name(const char *text, size_t length)
{
	return length > 0 && length <= NAME_MAX && (length > 2 || strncmp(text, "..", length) != 0);
}

static bool is_path(const char *path)
{
	for (const char *end;; path = end + 1) {
		end = strchrnul(path, '/');
		if (!is_name(path, (size_t)(end - path)))
			return false;
		if (!*end)
			return true;
	}
}

/* Each name comes @repeats times in a row. */
static int parse(EntryList *entries, size_t most, size_t repeats, Error *error)
{
	Reader reader = { .data = entries->bytes.data, .size = entries->bytes.size };

	for (const char *last = NULL; reader.size > 0;) {
		bool repeated = entries->count % repeats != 0;

		if (entries->count / repeats >= most)
			return error_set(error, ERROR_LIMIT, "there are too many files and directories");
		Entry *entry = ARRAY_PUSH(entries);
		if (read_entry(&reader, entry, error) < 0)
			return -1;
		if (!is_path(entry->name) || (repeats == 1 && strchr(entry->name, '/')))
			return refuse_peer(error, "'%.100s', which no file can be named", entry->name);
		if (last && (repeated ? !text_equal(last, entry->name) : path_compare(last, entry->name) >= 0))
			return refuse_peer(error, "'%.100s' twice or out of order", entry->name);
		last = entry->name;
	}
	return entries->count % repeats == 0 ? 0 : refuse_peer(error, "a list of files that is cut short");
}

int entry_list_parse_listing(EntryList *entries, size_t most, Error *error)
{
	return parse(entries, most, 1, error);
}

int entry_list_parse_edits(EntryList *entries, size_t most, Error *error)
{
	if (parse(entries, most, 2, error) < 0)
		return -1;
	ARRAY_FOREACH(entry, entries)
		if (tree_check_path(entry->name, error) < 0)
			return -1;
	return 0;
}
