#include "src/supervisor/exec/transcript.h"

#include <inttypes.h>

#include "runtime/runtime.h"
#include "src/base/text.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define CHARACTER_MAX 4
/* What the words about cuts take of a limit. */
#define MARKER_ROOM 256
/* From here on, code points stand for stray bytes in JSON text; see src/base/json.h. */
#define STRAY_BYTES_START 0x10fe00

typedef struct Character {
	size_t size;
	size_t cost; /* in a JSON string */
	bool replaced;
} Character;

/* Bytes as the command wrote them. */
typedef struct Chunk {
	Buffer bytes;
	LogPosition start;
} Chunk;

static void chunk_clear(Chunk *chunk)
{
	buffer_clear(&chunk->bytes);
}

void transcript_close(Transcript *transcript)
{
	log_reader_close(&transcript->log);
}

void passage_clear(Passage *passage)
{
	buffer_clear(&passage->text);
}

static Character character_at(const Buffer *bytes, size_t at)
{
	uint32_t code = 0;
	size_t size = utf8_decode(bytes->data + at, bytes->size - at, &code);

	if (size == 0 || code >= STRAY_BYTES_START)
		return (Character){ MAX(size, 1), MAX(size, strlen(REPLACEMENT)), true };
	if (code == '\n' || code == '\r' || code == '\t' || code == '"' || code == '\\')
		return (Character){ 1, strlen("\\n"), false };
	return (Character){ size, code < ' ' ? strlen("\\u0000") : size, false };
}

/* Where the longest run of characters from @at on ends that costs at most @budget. */
static size_t fit(const Buffer *bytes, size_t at, size_t budget)
{
	for (Character next; at < bytes->size && (next = character_at(bytes, at)).cost <= budget; at += next.size)
		budget -= next.cost;
	return at;
}

/* Where the longest end of @bytes begins that costs at most @budget. */
static size_t fit_end(const Buffer *bytes, size_t budget)
{
	size_t start = 0;
	size_t cost = 0;

	while (start < MIN(bytes->size, CHARACTER_MAX - 1) && utf8_is_continuation(bytes->data[start]))
		start++;
	for (size_t at = start; at < bytes->size; at += character_at(bytes, at).size)
		cost += character_at(bytes, at).cost;
	for (; cost > budget; start += character_at(bytes, start).size)
		cost -= character_at(bytes, start).cost;
	return start;
}

static void append_text(const Transcript *transcript, const Buffer *bytes, size_t at, size_t end, Buffer *text)
{
	for (Character next; at < end; at += next.size) {
		next = character_at(bytes, at);
		if (next.replaced)
			buffer_append_text(text, REPLACEMENT);
		else if (!transcript->terminal || bytes->data[at] != '\r' || bytes->data[at + 1] != '\n')
			buffer_append(text, bytes->data + at, next.size);
	}
}

/* How many of the last bytes mean nothing until the next come: the start of a character, or of a CRLF. */
static size_t count_unfinished(const Transcript *transcript, const Buffer *bytes)
{
	for (size_t count = 1; count <= MIN(bytes->size, CHARACTER_MAX - 1); count++) {
		unsigned char byte = (unsigned char)bytes->data[bytes->size - count];

		if (byte == '\r')
			return transcript->terminal && count == 1;
		if (!utf8_is_continuation((char)byte))
			return (size_t)(byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0) >= count ? count : 0;
	}
	return 0;
}

/* Counts the lines, and has the log of a running command end after a whole character. */
static int measure(Transcript *transcript, Passage *passage)
{
	_cleanup_(chunk_clear) Chunk last = { 0 };
	LogPosition *end = &transcript->log.end;

	if (log_read(&transcript->log, end->byte - MIN(end->byte, CHARACTER_MAX), CHARACTER_MAX, &last.bytes,
		     &last.start) < 0)
		return -1;
	passage->total_lines = end->line + (last.bytes.size > 0 && last.bytes.data[last.bytes.size - 1] != '\n');
	if (transcript->running)
		end->byte -= count_unfinished(transcript, &last.bytes);
	return 0;
}

/* No byte costs less than one, so this is enough to fill @limit with whole characters. */
static int read_chunk(Transcript *transcript, uint64_t from, size_t limit, Chunk *chunk)
{
	return log_read(&transcript->log, from, limit + CHARACTER_MAX, &chunk->bytes, &chunk->start);
}

/* A last line that has no newline may yet grow. */
static uint64_t finished_lines(const Transcript *transcript, const Passage *passage)
{
	return transcript->running ? transcript->log.end.line : passage->total_lines;
}

static size_t room_for_text(size_t limit)
{
	return MAX(limit - MIN(limit / 2, MARKER_ROOM), strlen("\\u0000"));
}

static void begin_marker(Buffer *text)
{
	if (text->size > 0 && text->data[text->size - 1] != '\n')
		buffer_append_char(text, '\n');
	buffer_append_text(text, "[ephrun: ");
}

/* Both sides of the cut keep to whole lines, unless that would cost them more than half of their room. */
static int excerpt_both_ends(Transcript *transcript, uint64_t from, const Chunk *head, size_t half, Passage *passage)
{
	_cleanup_(chunk_clear) Chunk tail = { 0 };
	const char *first = buffer_text(&head->bytes);
	uint64_t end = transcript->log.end.byte;
	size_t head_size = head->start.byte == from ? fit(&head->bytes, 0, half) : 0;
	const char *newline = memrchr(first + head_size / 2, '\n', head_size - head_size / 2);

	if (newline)
		head_size = (size_t)(newline - first) + 1;
	if (read_chunk(transcript, MAX(from + head_size, end - MIN(end, half)), half, &tail) < 0)
		return -1;
	const char *last = buffer_text(&tail.bytes);
	size_t tail_start = fit_end(&tail.bytes, half);
	newline = memchr(last + tail_start, '\n', (tail.bytes.size - tail_start) / 2);
	if (newline)
		tail_start = (size_t)(newline - last) + 1;
	passage->end_line = log_advance(head->start, first, head_size).line;
	passage->partial = true;
	append_text(transcript, &head->bytes, 0, head_size, &passage->text);
	begin_marker(&passage->text);
	buffer_printf(&passage->text,
		      "%s cut, up to line %" PRIu64 "; read_command_lines with start_offset %" PRIu64 " reads on",
		      format_size(tail.start.byte + tail_start - from - head_size).text,
		      log_advance(tail.start, last, tail_start).line, passage->end_line);
	if (end > 2 * RUNTIME_LOG_MAX)
		buffer_printf(&passage->text, ", but only about the first and last %s are kept",
			      format_size(RUNTIME_LOG_MAX).text);
	buffer_append_text(&passage->text, "]\n");
	append_text(transcript, &tail.bytes, tail_start, tail.bytes.size, &passage->text);
	return 0;
}

int transcript_excerpt(Transcript *transcript, uint64_t from, size_t limit, Passage *passage)
{
	_cleanup_(chunk_clear) Chunk head = { 0 };

	if (measure(transcript, passage) < 0 || read_chunk(transcript, from, limit, &head) < 0)
		return -1;
	passage->start_line = head.start.line;
	passage->end_line = finished_lines(transcript, passage);
	passage->end_byte = transcript->log.end.byte;
	if (from + fit(&head.bytes, 0, limit) < passage->end_byte)
		return excerpt_both_ends(transcript, from, &head, room_for_text(limit) / 2, passage);
	append_text(transcript, &head.bytes, 0, head.bytes.size, &passage->text);
	return 0;
}

/* Says how to go on within the line that was cut before @byte. */
static int mark_long_line(Transcript *transcript, uint64_t byte, Passage *passage)
{
	uint64_t line_start;

	if (log_find_line(&transcript->log, passage->start_line, &line_start) < 0)
		return -1;
	begin_marker(&passage->text);
	buffer_printf(&passage->text,
		      "this line is cut; start_offset %" PRIu64 " with skip_bytes %" PRIu64 " reads on]\n",
		      passage->start_line, byte - line_start);
	passage->end_line = passage->start_line + 1;
	return 0;
}

int transcript_lines(Transcript *transcript, const LineRange *range, size_t limit, Passage *passage)
{
	_cleanup_(chunk_clear) Chunk chunk = { 0 };
	uint64_t from;

	if (measure(transcript, passage) < 0 || log_find_line(&transcript->log, range->first, &from) < 0 ||
	    read_chunk(transcript, from + range->skip_bytes, limit, &chunk) < 0)
		return -1;
	if (chunk.bytes.size == 0) {
		passage->start_line = passage->end_line = finished_lines(transcript, passage);
		return 0;
	}
	if (chunk.start.byte > from + range->skip_bytes ||
	    (range->skip_bytes == 0 && chunk.start.line > range->first)) {
		begin_marker(&passage->text);
		buffer_printf(&passage->text,
			      "the middle of this output was not kept; it resumes in line %" PRIu64 "]\n",
			      chunk.start.line);
	}
	size_t fitting = fit(&chunk.bytes, 0, room_for_text(limit));
	size_t size = 0;
	uint64_t lines = 0;
	for (const char *newline;
	     lines < range->count && (newline = memchr(chunk.bytes.data + size, '\n', fitting - size)); lines++)
		size = (size_t)(newline - chunk.bytes.data) + 1;
	if (lines == 0 || (lines < range->count && chunk.start.byte + fitting == transcript->log.end.byte))
		size = fitting;
	append_text(transcript, &chunk.bytes, 0, size, &passage->text);
	passage->partial = chunk.start.byte + size < transcript->log.end.byte;
	passage->start_line = chunk.start.line;
	passage->end_line = passage->partial ? chunk.start.line + lines : finished_lines(transcript, passage);
	return passage->partial && lines == 0 ? mark_long_line(transcript, chunk.start.byte + size, passage) : 0;
}
