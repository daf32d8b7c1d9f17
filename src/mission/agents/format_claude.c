/* Claude Code's stream-json: whole messages of the Messages API, between an `init` and a `result`. */
#include "src/mission/agents/format.h"

static void read_block(const Reading *reading, const Json *line, const Json *block)
{
	const char *type = json_get_string(block, "type");
	const char *text = json_get_string(block, "text");

	if (text_equal(type, "text") && json_get_string(line, "error"))
		tell_error(reading, text);
	else if (text_equal(type, "text") && json_get_string(line, "parent_tool_use_id"))
		tell_thinking(reading, text); /* a subagent's words are not for the user */
	else if (text_equal(type, "text"))
		tell_message(reading, text);
	else if (text_equal(type, "thinking"))
		tell_thinking(reading, json_get_string(block, "thinking"));
	else if (text_equal(type, "tool_use"))
		tell_call(reading, json_get_string(block, "id"), json_get_string(block, "name"),
			  json_get(block, "input"));
}

static void read_output(const Reading *reading, const Json *block)
{
	if (!text_equal(json_get_string(block, "type"), "tool_result"))
		return;
	_cleanup_free_ char *text = text_of(json_get(block, "content"));
	tell_output(reading, json_get_string(block, "tool_use_id"), text, json_get_boolean(block, "is_error"));
}

static void read_result(const Reading *reading, const Json *line)
{
	const Json *usage = json_get(line, "usage");
	const char *subtype = json_get_string(line, "subtype");
	_cleanup_free_ char *errors = text_of(json_get(line, "errors"));

	tell_usage(reading,
		   count_of(usage, "input_tokens") + count_of(usage, "cache_read_input_tokens") +
			   count_of(usage, "cache_creation_input_tokens"),
		   count_of(usage, "output_tokens"));
	/* Where its provider has refused, the subtype is still "success". */
	tell_end(reading, json_get_boolean(line, "is_error") || !text_equal(subtype, "success"),
		 *errors ? errors : json_get_string(line, "result") ?: subtype);
}

void read_claude(const Reading *reading, const char *type, Json *line)
{
	const Json *blocks = json_get(json_get(line, "message"), "content");

	if (text_equal(type, "system") && text_equal(json_get_string(line, "subtype"), "init")) {
		note_conversation(reading, json_get_string(line, "session_id"));
	} else if (text_equal(type, "assistant")) {
		JSON_FOREACH(block, blocks)
			read_block(reading, line, block);
	} else if (text_equal(type, "user")) {
		JSON_FOREACH(block, blocks)
			read_output(reading, block);
	} else if (text_equal(type, "result")) {
		read_result(reading, line);
	}
}
