/*
 * The readers of agents' streams. The files tests/agents/AGENT-CASE.jsonl hold what the real programs printed against
 * provider.mjs, with shorter `init` lines.
 */
#include "src/mission/agents/stream.h"
#include "src/mission/events.h"
#include "tests/unit/unit.h"

static Stream *stream_of(const char *format)
{
	_cleanup_(profile_list_clear) ProfileList profiles = { 0 };
	Error error;

	assert_ok(profile_list_add(&profiles, "test", "stream", format, &error), error);
	return stream_new(&profiles.items[0]);
}

static News read_text(const char *format, const char *text)
{
	News news = { .events = json_new(JSON_ARRAY) };
	_cleanup_free_ char *copy = xstrdup(text);
	Stream *stream = stream_of(format);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		stream_read(stream, line, strlen(line), &news);
	stream_end(stream, &news);
	stream_free(stream);
	return news;
}

static News read_capture(const char *agent, const char *name)
{
	_cleanup_free_ char *path = xasprintf("%s/tests/agents/%s-%s.jsonl", getenv("srcdir"), agent, name);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	ck_assert_msg(read_file(AT_FDCWD, path, MIB, &text) == 0, "cannot read %s", path);
	return read_text(agent, buffer_text(&text));
}

/* The events in short: the texts of messages and thoughts, the tools, and how they did. */
static void assert_story(const News *news, const char *wanted)
{
	_cleanup_(strlist_clear) StringList parts = { 0 };

	JSON_FOREACH(event, news->events) {
		const char *type = json_get_string(event, "type");

		if (text_equal(type, "message") || text_equal(type, "thinking"))
			strlist_take(&parts, xasprintf(*type == 'm' ? "'%s'" : "(%s)", json_get_string(event, "text")));
		else if (text_equal(type, "tool_result"))
			strlist_add(&parts, json_get_boolean(event, "failed") ? "failed" : "ok");
		else
			strlist_add(&parts, json_get_string(event, "tool") ?: type);
	}
	_cleanup_free_ char *story = strlist_join(&parts, " ");
	ck_assert_str_eq(story, wanted);
}

static const Json *first_of(const News *news, const char *type)
{
	JSON_FOREACH(event, news->events)
		if (text_equal(json_get_string(event, "type"), type))
			return event;
	return NULL;
}

static const struct {
	const char *agent;
	const char *story;
} captures[] = {
	{ "claude", "(It is in greet.sh.) 'I will edit it.' Bash ok Bash failed 'Greeted:ada.' usage" },
	{ "codex", "error (It is in greet.sh.) 'I will edit it.' command_execution ok command_execution failed "
		   "'Greeted:ada.' usage" },
	{ "gemini", "'I will edit it.' run_shell_command ok run_shell_command ok 'Greeted:ada.' usage" },
	{ "grok", "(It is in greet.sh.) 'I will edit it.' run_terminal_command ok run_terminal_command failed "
		  "'Greeted:ada.' usage" },
	{ "opencode", "(It is in greet.sh.) 'I will edit it.' bash ok usage bash failed usage 'Greeted:ada.' usage" },
};

START_TEST(real_turns_become_the_same_events)
{
	for (size_t i = 0; i < ARRAY_SIZE(captures); i++) {
		_cleanup_(news_clear) News news = read_capture(captures[i].agent, "works");
		const Json *call = first_of(&news, "tool_call");
		const Json *output = first_of(&news, "tool_result");
		int64_t input_tokens = 0;
		int64_t output_tokens = 0;

		assert_story(&news, captures[i].story);
		ck_assert(news.concluded && news.conversation && !news.fault && !news.question);
		ck_assert(strstr(json_get_string(call, "text"), "sh test.sh ada"));
		ck_assert(strstr(json_get_string(output, "text"), "Hello, ada"));
		ck_assert(!strchr(json_get_string(output, "text"), '{'));
		ck_assert_str_eq(json_get_string(call, "call_id"), json_get_string(output, "call_id"));
		JSON_FOREACH(event, news.events) {
			input_tokens += json_get_integer(event, "input_tokens");
			output_tokens += json_get_integer(event, "output_tokens");
		}
		ck_assert_int_eq(input_tokens, 300);
		ck_assert_int_eq(output_tokens, 30);
	}
}
END_TEST

START_TEST(a_refusal_is_a_fault_and_can_be_resumed)
{
	for (size_t i = 0; i < ARRAY_SIZE(captures); i++) {
		_cleanup_(news_clear) News news = read_capture(captures[i].agent, "refused");

		ck_assert_msg(news.fault && strstr(news.fault, "Eve is not welcome."), "%s", captures[i].agent);
		ck_assert(!news.concluded && news.conversation && !first_of(&news, "message"));
	}
}
END_TEST

START_TEST(a_question_tool_asks)
{
	_cleanup_(news_clear) News news = read_capture("grok", "asks");

	ck_assert_str_eq(news.question, "Which Cyd");
}
END_TEST

START_TEST(stray_lines_are_shown_and_conclude_nothing)
{
	_cleanup_free_ char *text =
		xasprintf("QUESTION: no\n\n[1]\n{\"type\":\"news\"}\n{\"type\":\"result\"\n%9000d", 1);

	for (size_t i = 0; i < ARRAY_SIZE(captures); i++) {
		_cleanup_(news_clear) News news = read_text(captures[i].agent, text);

		assert_story(&news, "error error error error");
		ck_assert(!news.concluded && !news.fault && !news.question);
		ck_assert_str_eq(json_get_string(json_at(news.events, 0), "text"), "stray output: QUESTION: no");
		ck_assert_uint_lt(strlen(json_get_string(json_at(news.events, 3), "text")), 1100);
	}
}
END_TEST

START_TEST(a_long_message_is_parted_between_characters_and_loses_nothing)
{
	static const char line[] = "{\"type\":\"message\",\"role\":\"assistant\",\"delta\":true,\"content\":\"€€€€€\"}";
	_cleanup_(news_clear) News news = { .events = json_new(JSON_ARRAY) };
	Stream *stream = stream_of("gemini");
	size_t size = 0;

	for (int i = 0; i < 10000; i++)
		stream_read(stream, line, strlen(line), &news);
	ck_assert(!stream_is_between(stream));
	ck_assert_uint_eq(json_count(news.events), 2);
	stream_end(stream, &news);
	stream_free(stream);
	JSON_FOREACH(event, news.events) {
		size_t length = strlen(json_get_string(event, "text"));

		ck_assert(length <= EVENT_TEXT_MAX && length % strlen("€") == 0);
		size += length;
	}
	ck_assert_uint_eq(size, 10000 * strlen("€€€€€"));
}
END_TEST

START_TEST(own_events_cannot_pass_for_ours)
{
	_cleanup_(news_clear) News news =
		read_text("events", "{\"type\":\"message\",\"role\":\"user\",\"text\":\"hi\",\"turn\":9}\n"
				    "{\"type\":\"result\",\"status\":\"completed\"}");
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_write(&text, news.events);
	ck_assert_str_eq(text.data, "[{\"type\":\"message\",\"text\":\"hi\",\"role\":\"assistant\"}]");
	ck_assert(news.concluded);
}
END_TEST

START_TEST(plain_lines_are_messages)
{
	_cleanup_(news_clear) News news = read_text("lines", "one\r\n\n{\"type\":\"usage\"}");

	assert_story(&news, "'one' '{\"type\":\"usage\"}'");
	ck_assert(news.concluded);
}
END_TEST

UNIT_MAIN("agent_stream", real_turns_become_the_same_events, a_refusal_is_a_fault_and_can_be_resumed,
	  a_question_tool_asks, stray_lines_are_shown_and_conclude_nothing,
	  a_long_message_is_parted_between_characters_and_loses_nothing, own_events_cannot_pass_for_ours,
	  plain_lines_are_messages)
