#include "src/mission/tail.h"

#include <inttypes.h>

#include "runtime/log.h"
#include "src/base/file.h"
#include "src/mission/events.h"

#define LINE_MAX_BYTES (8 * MIB)
#define CONVERSATION_MAX 200
/* Each may come of two bytes of output, and takes hundreds in memory. */
#define EVENTS_HELD_MAX 1000

int tail_open(Tail *tail, Runner *runner, const Profile *profile, Error *error)
{
	_cleanup_free_ char *path = launch_directory(runner->sandbox, runner->mission.progress.workspace);

	*tail = (Tail){
		.runner = runner,
		.stream = stream_new(profile),
		.directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC),
		.offset = runner->mission.progress.log_offset,
		.line_offset = runner->mission.progress.log_offset,
		.events = json_new(JSON_ARRAY),
	};
	return tail->directory < 0 && errno != ENOENT ? error_errno(error, "cannot open %s", path) : 0;
}

void tail_close(Tail *tail)
{
	if (!tail->runner)
		return;
	stream_free(tail->stream);
	close_fd(&tail->directory);
	buffer_clear(&tail->line);
	json_free(tail->events);
}

static void keep_text(char **slot, const char *text)
{
	if (text)
		replace_string(slot, text_abridge(text, EVENT_TEXT_MAX));
}

/* It becomes an argument of the agent's program, so it must not look like a flag. */
static bool is_conversation(const char *text)
{
	size_t length = text ? strspn(text, SESSION_NAME_CHARACTERS) : 0;

	return length > 0 && length <= CONVERSATION_MAX && !text[length] && *text != '-';
}

static void take_news(Tail *tail, const News *news)
{
	Progress *progress = &tail->runner->mission.progress;

	JSON_FOREACH(event, news->events) {
		if (text_equal(json_get_string(event, "type"), "message"))
			keep_text(&progress->said, json_get_string(event, "text"));
		if ((uint64_t)progress->events_size < MISSION_EVENTS_MAX)
			json_append(tail->events, json_copy(event));
	}
	if (is_conversation(news->conversation))
		keep_text(&progress->conversation, news->conversation);
	keep_text(&progress->question, news->question);
	keep_text(&progress->fault, news->fault);
	progress->concluded |= news->concluded;
}

static int write_events(Tail *tail, Error *error)
{
	_cleanup_json_ Json *events = TAKE(tail->events, json_new(JSON_ARRAY));

	return mission_events_add(tail->runner->missions, &tail->runner->mission, events, error);
}

static void end_line(Tail *tail)
{
	_cleanup_(news_clear) News news = { .events = json_new(JSON_ARRAY) };

	if (!TAKE(tail->skipping, false))
		stream_read(tail->stream, buffer_text(&tail->line), tail->line.size, &news);
	buffer_clear(&tail->line);
	take_news(tail, &news);
}

static void skip_line(Tail *tail, char *why)
{
	json_append(tail->events, event_new("error", why));
	free(why);
	buffer_clear(&tail->line);
	tail->skipping = true;
}

/* @data is at @offset in the log. */
static int take_output(Tail *tail, const char *data, size_t size, int64_t offset, Error *error)
{
	for (size_t at = 0; at < size;) {
		const char *newline = memchr(data + at, '\n', size - at);
		size_t length = (newline ? (size_t)(newline - data) : size) - at;

		if (!tail->skipping && tail->line.size + length > LINE_MAX_BYTES)
			skip_line(tail, xasprintf("a line of over %s is left out", format_size(LINE_MAX_BYTES).text));
		if (!tail->skipping)
			buffer_append(&tail->line, data + at, length);
		if (!newline)
			break;
		end_line(tail);
		at += length + 1;
		tail->line_offset = offset + (int64_t)at;
		if (json_count(tail->events) >= EVENTS_HELD_MAX && write_events(tail, error) < 0)
			return -1;
	}
	return 0;
}

/* One file of the log. 0 if it has nothing new. */
static int read_file_of_log(Tail *tail, Error *error)
{
	_cleanup_(buffer_clear) Buffer records = { 0 };
	LogPosition at;

	if (tail->directory < 0)
		return 0;
	if (log_load_at(tail->directory, (uint32_t)tail->runner->mission.progress.command, (uint64_t)tail->offset,
			&records, &at) < 0)
		return error_errno(error, "cannot read the output of %s", tail->runner->id);
	if (at.byte > (uint64_t)tail->offset)
		skip_line(tail,
			  xasprintf("%" PRIu64 " bytes of output were not kept", at.byte - (uint64_t)tail->offset));
	Reader reader = { .data = records.data, .size = records.size };
	for (LogRecord record; log_next_record(&reader, &record); at.byte += record.size) {
		size_t seen = (uint64_t)tail->offset > at.byte ? MIN((uint64_t)tail->offset - at.byte, record.size) : 0;

		if (!record.is_error &&
		    take_output(tail, record.data + seen, record.size - seen, (int64_t)(at.byte + seen), error) < 0)
			return -1;
	}
	tail->offset = (int64_t)at.byte;
	return records.size > 0;
}

/* Progress is recorded only where a later reader could begin: at a line's start, and between messages. */
static int commit(Tail *tail, Error *error)
{
	Runner *runner = tail->runner;

	if (write_events(tail, error) < 0)
		return -1;
	if (tail->skipping || !stream_is_between(tail->stream))
		return 0;
	runner->mission.progress.log_offset = tail->line.size > 0 ? tail->line_offset : tail->offset;
	return runner_save(runner, STEP_FOLLOW, COMMIT_ATOMIC, error);
}

static void finish(Tail *tail)
{
	_cleanup_(news_clear) News news = { .events = json_new(JSON_ARRAY) };

	if (tail->line.size > 0 || tail->skipping)
		end_line(tail);
	stream_end(tail->stream, &news);
	take_news(tail, &news);
}

int tail_read(Tail *tail, bool ended, Error *error)
{
	int more = read_file_of_log(tail, error);

	if (more < 0 || (!more && !ended))
		return more;
	if (!more)
		finish(tail);
	return commit(tail, error) < 0 ? -1 : more;
}
