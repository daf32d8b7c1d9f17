#include "runtime/files/window.h"

#include <unistd.h>

#include "src/base/sparse.h"
#include "src/base/text.h"

#define SCAN_BLOCK (64 * KIB)
#define CHARACTER_MAX 4

/* Passes up to @wanted line ends, and adds them to *@lines. Gives the length up to the last one that it passed. */
static size_t pass_lines(const char *data, size_t size, uint64_t wanted, uint64_t *lines)
{
	size_t length = 0;

	for (const char *end; wanted > 0 && (end = memchr(data + length, '\n', size - length)); wanted--) {
		length = (size_t)(end - data) + 1;
		++*lines;
	}
	return length;
}

/* Moves the answer's `start` to the first line that is wanted, or to the file's end. */
static int find_start(int fd, const FileCall *call, FileAnswer *answer, Error *error)
{
	_cleanup_free_ char *block = call->first_line > 1 ? xmalloc(SCAN_BLOCK) : NULL;
	bool within_line = false;

	answer->start = call->first_byte;
	while (block && answer->count + 1 < call->first_line) {
		if (answer->start - call->first_byte >= FILE_SCAN_MAX) {
			error_format(error, ERROR_LIMIT, "cannot read %.800s: lines are counted in its first %s only",
				     call->path, format_size(FILE_SCAN_MAX).text);
			return error_hint(error, "use byte_offset, which reaches any part");
		}
		ssize_t size = pread(fd, block, SCAN_BLOCK, (off_t)answer->start);
		if (size < 0)
			return file_call_failure(call, errno, error);
		if (size == 0) {
			answer->count += within_line;
			break;
		}
		size_t length = pass_lines(block, (size_t)size, call->first_line - 1 - answer->count, &answer->count);
		within_line = length < (size_t)size;
		answer->start += answer->count + 1 < call->first_line ? (size_t)size : length;
	}
	return 0;
}

static int read_up_to(int fd, uint64_t start, size_t limit, Buffer *content)
{
	while (content->size < limit) {
		size_t wanted = limit - content->size;
		ssize_t size = pread(fd, buffer_reserve(content, wanted), wanted, (off_t)(start + content->size));

		buffer_commit(content, (size_t)MAX(size, 0));
		if (size <= 0)
			return (int)size;
	}
	return 0;
}

/* Whether the first *@length bytes are text. If so, a character that reaches past them is taken off. */
static bool trim_to_text(const Buffer *content, size_t *length)
{
	uint32_t code_point;

	for (size_t at = 0; at < *length;) {
		unsigned char byte = (unsigned char)content->data[at];
		size_t size =
			byte < 0x80 ? byte != 0 : utf8_decode(content->data + at, content->size - at, &code_point);

		if (size == 0)
			return false;
		if (at + size > *length)
			*length = at;
		at += size;
	}
	return true;
}

int file_read_window(int fd, const FileCall *call, FileAnswer *answer, Error *error)
{
	Buffer *content = &answer->content;
	size_t limit = MAX(call->byte_limit, CHARACTER_MAX);
	uint64_t lines = 0;

	if (find_start(fd, call, answer, error) < 0)
		return -1;
	/* A little more, to see the whole of the last character, and whether anything follows. */
	if (read_up_to(fd, answer->start, limit + CHARACTER_MAX, content) < 0)
		return file_call_failure(call, errno, error);
	size_t fits = MIN(content->size, limit);
	size_t length = pass_lines(buffer_text(content), fits, call->limit, &lines);
	if (lines == 0 || (lines < call->limit && fits == content->size))
		length = fits;
	answer->binary = (call->flags & FILE_AS_BINARY) || !trim_to_text(content, &length);
	if (answer->binary)
		length = MIN(content->size, limit / 4 * 3);
	else
		answer->count += lines;
	answer->more = length < content->size;
	buffer_truncate(content, length);
	if (answer->more && file_call_counts_holes(call)) {
		uint64_t end = answer->start + length;

		answer->count = MAX(sparse_next_data(fd, end, answer->file.size), end) - end;
	}
	return 0;
}
