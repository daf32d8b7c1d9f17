#include "src/mission/agents/format.h"

#include "src/base/text.h"
#include "src/mission/events.h"

#define COUNT_MAX (INT64_C(1) << 48)

/* Those of Claude Code, Grok, Gemini, Codex and OpenCode. All take {"questions": [{"question": TEXT}]}. */
static const char *const question_tools[] = {
	"AskUserQuestion", "ask_user_question", "ask_user", "request_user_input", "question",
};

static bool is_blank(const char *text)
{
	return !text || !text[strspn(text, " \t\r\n")];
}

static void add_message(News *news, const char *text)
{
	if (!is_blank(text))
		json_set_string(json_append(news->events, event_new("message", text)), "role", "assistant");
}

void end_pieces(const Reading *reading)
{
	add_message(reading->news, buffer_text(reading->pieces));
	buffer_clear(reading->pieces);
}

/* Where a text that is too long for one event is parted: after a line if it can be, and never within a character. */
static size_t find_parting(const char *text)
{
	const char *newline = memrchr(text, '\n', EVENT_TEXT_MAX);
	size_t length = EVENT_TEXT_MAX;

	if (newline)
		return (size_t)(newline - text) + 1;
	for (int i = 0; i < 3 && utf8_is_continuation(text[length]); i++)
		length--;
	return length;
}

void tell_piece(const Reading *reading, const char *text)
{
	Buffer *pieces = reading->pieces;

	for (size_t left = text ? strlen(text) : 0; left > 0;) {
		size_t size = MIN(left, EVENT_TEXT_MAX + 1 - pieces->size);

		buffer_append(pieces, text, size);
		text += size;
		left -= size;
		if (pieces->size <= EVENT_TEXT_MAX)
			break;
		size_t length = find_parting(pieces->data);
		_cleanup_free_ char *part = xstrndup(pieces->data, length);
		add_message(reading->news, part);
		buffer_consume(pieces, length);
	}
}

static Json *add_event(const Reading *reading, const char *type, const char *text)
{
	end_pieces(reading);
	return json_append(reading->news->events, event_new(type, text));
}

void tell_message(const Reading *reading, const char *text)
{
	end_pieces(reading);
	add_message(reading->news, text);
}

void tell_thinking(const Reading *reading, const char *text)
{
	if (!is_blank(text))
		add_event(reading, "thinking", text);
}

void tell_error(const Reading *reading, const char *text)
{
	if (!is_blank(text))
		add_event(reading, "error", text);
}

static void find_question(const Reading *reading, const char *tool, const Json *input)
{
	_cleanup_(strlist_clear) StringList questions = { 0 };
	bool asks = false;

	for (size_t i = 0; i < ARRAY_SIZE(question_tools); i++)
		asks |= text_equal(tool, question_tools[i]);
	JSON_FOREACH(item, asks ? json_get(input, "questions") : NULL)
		if (json_get_string(item, "question"))
			strlist_add(&questions, json_get_string(item, "question"));
	_cleanup_free_ char *all = strlist_join(&questions, "\n");
	note_question(reading, all);
}

void tell_call(const Reading *reading, const char *id, const char *tool, const Json *input)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (input)
		json_write(&text, input);
	Json *event = add_event(reading, "tool_call", input ? buffer_text(&text) : "{}");
	json_set_string(event, "tool", tool ?: "");
	json_set_string(event, "call_id", id ?: "");
	find_question(reading, tool, input);
}

void tell_output(const Reading *reading, const char *id, const char *text, bool failed)
{
	Json *event = add_event(reading, "tool_result", text ?: "");

	json_set_string(event, "call_id", id ?: "");
	json_set_boolean(event, "failed", failed);
}

void tell_usage(const Reading *reading, int64_t input_tokens, int64_t output_tokens)
{
	if (input_tokens == 0 && output_tokens == 0)
		return;
	Json *event = add_event(reading, "usage", NULL);
	json_set_integer(event, "input_tokens", input_tokens);
	json_set_integer(event, "output_tokens", output_tokens);
}

void tell_end(const Reading *reading, bool failed, const char *cause)
{
	end_pieces(reading);
	reading->news->concluded = !failed;
	if (failed)
		replace_string(&reading->news->fault, xstrdup(is_blank(cause) ? "it gave no cause" : cause));
}

void note_conversation(const Reading *reading, const char *id)
{
	if (!is_blank(id))
		replace_string(&reading->news->conversation, xstrdup(id));
}

void note_question(const Reading *reading, const char *text)
{
	if (!is_blank(text))
		replace_string(&reading->news->question, xstrdup(text));
}

int64_t count_of(const Json *object, const char *key)
{
	int64_t count = json_get_integer(object, key);

	return MIN(MAX(count, 0), COUNT_MAX);
}

char *text_of(const Json *content)
{
	Buffer text = { 0 };

	if (content && content->type == JSON_STRING)
		return xstrdup(content->string);
	JSON_FOREACH(block, content) {
		const char *words = block->type == JSON_STRING ? block->string : json_get_string(block, "text");

		if (text.size > 0)
			buffer_append_char(&text, '\n');
		if (words)
			buffer_append_text(&text, words);
		else
			buffer_printf(&text, "[%s]", json_get_string(block, "type") ?: "data");
	}
	return buffer_take(&text);
}
