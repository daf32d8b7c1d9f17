#include "runtime/files/edit.h"

#include <inttypes.h>

#include "src/base/text.h"

/* A text, and a position in it that only moves forward. */
typedef struct Subject {
	Bytes raw;
	Bytes searched; /* the same, or with LF for each CRLF */
	size_t raw_at;
	size_t searched_at;
	size_t line_end; /* in `raw`: past the LF that `crlf` was taken from */
	bool crlf;
} Subject;

static bool is_crlf_at(Bytes text, size_t at)
{
	return text.data[at] == '\r' && at + 1 < text.size && text.data[at + 1] == '\n';
}

static void append_with_lf(Buffer *out, Bytes text)
{
	char *to = buffer_reserve(out, text.size);
	size_t size = 0;

	for (size_t at = 0; at < text.size; at++)
		if (!is_crlf_at(text, at))
			to[size++] = text.data[at];
	buffer_commit(out, size);
}

static void append_with_crlf(Buffer *out, Bytes text)
{
	for (size_t at = 0; at < text.size; at++) {
		if (text.data[at] == '\n' && (at == 0 || text.data[at - 1] != '\r'))
			buffer_append_char(out, '\r');
		buffer_append_char(out, text.data[at]);
	}
}

static bool is_folded(const Subject *subject)
{
	return subject->searched.data != subject->raw.data;
}

static const char *find(const Subject *subject, size_t from, Bytes wanted)
{
	return memmem(subject->searched.data + from, subject->searched.size - from, wanted.data, wanted.size);
}

static void advance(Subject *subject, size_t searched_at)
{
	if (!is_folded(subject))
		subject->raw_at = subject->searched_at = searched_at;
	for (; subject->searched_at < searched_at; subject->searched_at++)
		subject->raw_at += is_crlf_at(subject->raw, subject->raw_at) ? 2 : 1;
}

/* A last line without an ending counts as the one before it. */
static bool is_on_crlf_line(Subject *subject)
{
	Bytes raw = subject->raw;

	if (is_folded(subject) && subject->raw_at >= subject->line_end) {
		const char *end = memchr(raw.data + subject->raw_at, '\n', raw.size - subject->raw_at);

		subject->line_end = end ? (size_t)(end - raw.data) + 1 : raw.size;
		if (!end)
			end = memrchr(raw.data, '\n', raw.size);
		subject->crlf = end && end > raw.data && end[-1] == '\r';
	}
	return subject->crlf;
}

static uint64_t line_of(const Subject *subject, const char *place)
{
	uint64_t line = 1;

	for (const char *at = subject->searched.data; at < place; at++)
		line += *at == '\n';
	return line;
}

static int check_matches(const Subject *subject, const FileEdit *edit, Error *error)
{
	const char *first = find(subject, 0, edit->before);

	if (!first) {
		error_format(error, ERROR_NOT_FOUND, "old_string was not found");
		return error_hint(error,
				  "read the file again and copy the text exactly, with its indentation; each edit "
				  "sees the result of those before it");
	}
	const char *second =
		edit->everywhere ? NULL : find(subject, (size_t)(first - subject->searched.data) + 1, edit->before);
	if (!second)
		return 0;
	error_format(error, ERROR_USAGE, "old_string occurs more than once, first at lines %" PRIu64 " and %" PRIu64,
		     line_of(subject, first), line_of(subject, second));
	return error_hint(error, "add the text around it until it is unique, or set replace_all");
}

static int apply_edit(Buffer *text, const FileEdit *edit, uint64_t *replacements, Error *error)
{
	_cleanup_(buffer_clear) Buffer folded = { 0 };
	_cleanup_(buffer_clear) Buffer result = { 0 };
	const Bytes raw = { buffer_text(text), text->size };
	Subject subject = { .raw = raw, .searched = raw };
	size_t copied = 0;

	if (edit->before.size == 0) {
		error_format(error, ERROR_USAGE, "old_string is empty");
		return error_hint(error, "file_write gives a file its whole content");
	}
	if (!memchr(edit->before.data, '\r', edit->before.size) && memmem(raw.data, raw.size, "\r\n", 2)) {
		append_with_lf(&folded, raw);
		subject.searched = (Bytes){ buffer_text(&folded), folded.size };
	}
	if (check_matches(&subject, edit, error) < 0)
		return -1;
	for (const char *match;
	     result.size <= FILE_EDITED_MAX && (match = find(&subject, subject.searched_at, edit->before));) {
		advance(&subject, (size_t)(match - subject.searched.data));
		buffer_append(&result, raw.data + copied, subject.raw_at - copied);
		if (is_on_crlf_line(&subject))
			append_with_crlf(&result, edit->after);
		else
			buffer_append(&result, edit->after.data, edit->after.size);
		advance(&subject, subject.searched_at + edit->before.size);
		copied = subject.raw_at;
		++*replacements;
	}
	buffer_append(&result, raw.data + copied, raw.size - copied);
	if (result.size > FILE_EDITED_MAX)
		return error_set(error, ERROR_LIMIT, "the file would grow past %s", format_size(FILE_EDITED_MAX).text);
	buffer_clear(text);
	*text = TAKE_STRUCT(result);
	return 0;
}

int file_apply_edits(Buffer *text, const FileEditList *edits, uint64_t *replacements, Error *error)
{
	for (size_t i = 0; i < edits->count; i++)
		if (apply_edit(text, &edits->items[i], replacements, error) < 0)
			return error_context(error, "edit %zu of %zu", i + 1, edits->count);
	return 0;
}
