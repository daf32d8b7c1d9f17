#include "src/mission/agents/stream.h"

#include "src/mission/agents/format.h"
#include "src/mission/events.h"

/* Of a line that is not in the stream's format. */
#define STRAY_MAX 1000

typedef struct StreamFormat {
	const char *name;
	FormatReader *read;
} StreamFormat;

/* Any other is `lines`. */
static const StreamFormat formats[] = {
	{ "claude", read_claude }, { "codex", read_codex }, { "events", read_events },
	{ "gemini", read_gemini }, { "grok", read_grok },   { "opencode", read_opencode },
};

struct Stream {
	FormatReader *read; /* NULL if each line is a message */
	Buffer pieces;
};

void news_clear(News *news)
{
	json_free(news->events);
	free(news->conversation);
	free(news->question);
	free(news->fault);
}

Stream *stream_new(const Profile *profile)
{
	Stream *stream = xcalloc(1, sizeof(Stream));

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (text_equal(formats[i].name, profile_word(profile, PROFILE_STREAM)))
			stream->read = formats[i].read;
	return stream;
}

void stream_free(Stream *stream)
{
	if (stream)
		buffer_clear(&stream->pieces);
	free(stream);
}

/* Allocated: without a carriage return at its end, and with a space for each NUL. */
static char *line_as_text(const char *line, size_t size)
{
	size -= size > 0 && line[size - 1] == '\r';
	char *text = xcalloc(size + 1, 1);

	for (size_t i = 0; i < size; i++)
		text[i] = (char)(line[i] ?: ' ');
	return text;
}

void stream_read(Stream *stream, const char *line, size_t size, News *news)
{
	const Reading reading = { news, &stream->pieces };
	Error ignored;
	_cleanup_json_ Json *json = stream->read ? json_parse(line, size, &ignored) : NULL;
	const char *type = json_get_string(json, "type");

	if (stream->read && type) {
		stream->read(&reading, type, json);
		return;
	}
	_cleanup_free_ char *text = line_as_text(line, size);
	if (!stream->read) {
		tell_message(&reading, text);
	} else if (text[strspn(text, " \t")]) {
		/* It is not the agent's word, so it must neither ask a question nor part a message. */
		_cleanup_free_ char *start = text_cut(text, STRAY_MAX);
		_cleanup_free_ char *stray = xasprintf("stray output: %s", start);

		json_append(news->events, event_new("error", stray));
	}
}

void stream_end(Stream *stream, News *news)
{
	end_pieces(&(Reading){ news, &stream->pieces });
	news->concluded |= !stream->read;
}

bool stream_is_between(const Stream *stream)
{
	return stream->pieces.size == 0;
}
