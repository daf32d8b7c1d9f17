/* Our own events, from a user's agent. Each is made anew, so none can pass for the user's word or the engine's. */
#include "src/mission/agents/format.h"

static void read_call(const Reading *reading, const Json *line, const char *text)
{
	Error ignored;
	_cleanup_json_ Json *input = text ? json_parse(text, strlen(text), &ignored) ?: json_new_string(text) : NULL;

	tell_call(reading, json_get_string(line, "call_id"), json_get_string(line, "tool"), input);
}

void read_events(const Reading *reading, const char *type, Json *line)
{
	const char *text = json_get_string(line, "text");
	bool failed = json_get_boolean(line, "failed");

	if (text_equal(type, "message"))
		tell_message(reading, text);
	else if (text_equal(type, "thinking"))
		tell_thinking(reading, text);
	else if (text_equal(type, "tool_call"))
		read_call(reading, line, text);
	else if (text_equal(type, "tool_result"))
		tell_output(reading, json_get_string(line, "call_id"), text, failed);
	else if (text_equal(type, "usage"))
		tell_usage(reading, count_of(line, "input_tokens"), count_of(line, "output_tokens"));
	else if (text_equal(type, "error"))
		tell_error(reading, text);
	else if (text_equal(type, "conversation"))
		note_conversation(reading, text);
	else if (text_equal(type, "question"))
		note_question(reading, text);
	else if (text_equal(type, "result"))
		tell_end(reading, failed, text);
}
