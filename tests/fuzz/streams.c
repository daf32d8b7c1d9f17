/* What a mission's agent prints. A new reader must be able to take over between messages, as after a restart. */
#include "src/mission/agents/stream.h"
#include "tests/fuzz/fuzz.h"

static const char *const formats[] = { "lines", "events", "claude", "codex", "gemini", "grok", "opencode" };

static void check_events(const Json *events)
{
	JSON_FOREACH(event, events) {
		const char *type = json_get_string(event, "type");

		REQUIRE(type && !text_equal(type, "result") && !text_equal(json_get_string(event, "role"), "user"));
		REQUIRE(text_equal(type, "usage") == !json_get_string(event, "text"));
		REQUIRE(json_get_integer(event, "input_tokens") >= 0 && json_get_integer(event, "output_tokens") >= 0);
	}
}

static void read_lines(const Profile *profile, const Buffer *input, bool restarts, Buffer *told)
{
	_cleanup_(news_clear) News news = { .events = json_new(JSON_ARRAY) };
	Stream *stream = stream_new(profile);

	for (size_t at = 0; at < input->size;) {
		const char *line = input->data + at;
		const char *newline = memchr(line, '\n', input->size - at);
		size_t size = newline ? (size_t)(newline - line) : input->size - at;

		stream_read(stream, line, size, &news);
		at += size + 1;
		if (restarts && stream_is_between(stream)) {
			stream_free(stream);
			stream = stream_new(profile);
		}
	}
	stream_end(stream, &news);
	REQUIRE(stream_is_between(stream));
	stream_free(stream);
	check_events(news.events);
	json_write(told, news.events);
	buffer_printf(told, "%d %s %s %s", news.concluded, news.conversation ?: "", news.question ?: "",
		      news.fault ?: "");
}

void fuzz_streams(Buffer *input)
{
	_cleanup_(profile_list_clear) ProfileList profiles = { 0 };
	_cleanup_(buffer_clear) Buffer told = { 0 };
	_cleanup_(buffer_clear) Buffer told_again = { 0 };
	const char *format = formats[(uint8_t)(fuzz_choice(input) - '0') % ARRAY_SIZE(formats)];
	Error error;

	REQUIRE(profile_list_add(&profiles, "any", "stream", format, &error) == 0);
	read_lines(&profiles.items[0], input, false, &told);
	read_lines(&profiles.items[0], input, true, &told_again);
	REQUIRE(text_equal(told.data, told_again.data));
}
