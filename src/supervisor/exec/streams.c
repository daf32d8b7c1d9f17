#include "src/supervisor/exec/streams.h"

#include <errno.h>
#include <inttypes.h>

#include "runtime/log.h"
#include "src/base/file.h"
#include "src/base/text.h"

#define CONTINUATION_BYTES_MAX 3

/* One stream, as the log goes by. */
typedef struct Ends {
	Buffer start;
	Buffer end;
	uint64_t dropped;
	bool has_gap; /* the log itself lacks output, and does not say of which stream */
} Ends;

static void ends_clear(Ends *ends)
{
	buffer_clear(&ends->start);
	buffer_clear(&ends->end);
}

void streams_clear(Streams *streams)
{
	buffer_clear(&streams->output);
	buffer_clear(&streams->errors);
}

static void drop_from_end(Ends *ends, size_t size)
{
	if (size > 0)
		buffer_consume(&ends->end, size);
	ends->dropped += size;
}

static void take(Ends *ends, const LogRecord *record, size_t limit)
{
	size_t first = ends->has_gap ? 0 : MIN(record->size, limit / 2 - ends->start.size);

	buffer_append(&ends->start, record->data, first);
	buffer_append(&ends->end, record->data + first, record->size - first);
	if (ends->end.size > 4 * limit)
		drop_from_end(ends, ends->end.size - limit);
}

static void note_gap(Ends *ends)
{
	ends->has_gap = true;
	drop_from_end(ends, ends->end.size);
}

static void cut_between_characters(Ends *ends)
{
	size_t size = ends->start.size;

	for (int i = 0; i < CONTINUATION_BYTES_MAX && size > 0 && utf8_is_continuation(ends->start.data[size - 1]); i++)
		size--;
	if (size > 0 && (unsigned char)ends->start.data[size - 1] >= 0xc0) {
		ends->dropped += ends->start.size - (size - 1);
		buffer_truncate(&ends->start, size - 1);
	}
	for (int i = 0; i < CONTINUATION_BYTES_MAX && ends->end.size > 0 && utf8_is_continuation(ends->end.data[0]);
	     i++)
		drop_from_end(ends, 1);
}

static void join(Ends *ends, size_t limit, Buffer *text)
{
	drop_from_end(ends, ends->end.size - MIN(ends->end.size, limit - ends->start.size));
	if (ends->dropped > 0)
		cut_between_characters(ends);
	buffer_append(text, buffer_text(&ends->start), ends->start.size);
	if (ends->dropped > 0)
		buffer_printf(text, "\n[Output truncated: %s%" PRIu64 " bytes are left out here]\n",
			      ends->has_gap ? "at least " : "", ends->dropped);
	buffer_append(text, buffer_text(&ends->end), ends->end.size);
}

int streams_read(const char *directory, uint32_t number, size_t limit, Streams *streams)
{
	_cleanup_close_ int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(ends_clear) Ends output = { 0 };
	_cleanup_(ends_clear) Ends errors = { 0 };
	uint64_t next = 0;

	if (fd < 0)
		return errno == ENOENT ? 0 : -1;
	/* The count keeps a command that still writes from holding us for ever. */
	for (size_t file = 0; file < LOG_FILES; file++) {
		_cleanup_(buffer_clear) Buffer records = { 0 };
		LogPosition at;

		if (log_load_at(fd, number, next, &records, &at) < 0)
			return -1;
		if (records.size == 0)
			break;
		if (at.byte > next) {
			streams->dropped += at.byte - next;
			note_gap(&output);
			note_gap(&errors);
		}
		Reader reader = { .data = records.data, .size = records.size };
		for (LogRecord record; log_next_record(&reader, &record); at.byte += record.size)
			if (at.byte >= next)
				take(record.is_error ? &errors : &output, &record, limit);
		next = at.byte;
	}
	join(&output, limit, &streams->output);
	join(&errors, limit, &streams->errors);
	streams->dropped += output.dropped + errors.dropped;
	return 0;
}
