/* Gemini CLI's stream-json. A message comes in pieces, with no mark at its end, and thoughts are left out. */
#include "src/mission/agents/format.h"

void read_gemini(const Reading *reading, const char *type, Json *line)
{
	const char *call = json_get_string(line, "tool_id");
	const char *failure = json_get_string(json_get(line, "error"), "message");
	bool failed = !text_equal(json_get_string(line, "status"), "success");
	const Json *stats = json_get(line, "stats");

	if (text_equal(type, "init")) {
		note_conversation(reading, json_get_string(line, "session_id"));
	} else if (text_equal(type, "message") && text_equal(json_get_string(line, "role"), "assistant")) {
		(json_get_boolean(line, "delta") ? tell_piece : tell_message)(reading,
									      json_get_string(line, "content"));
	} else if (text_equal(type, "tool_use")) {
		tell_call(reading, call, json_get_string(line, "tool_name"), json_get(line, "parameters"));
	} else if (text_equal(type, "tool_result")) {
		tell_output(reading, call, failure ?: json_get_string(line, "output"), failed);
	} else if (text_equal(type, "error")) {
		tell_error(reading, json_get_string(line, "message"));
	} else if (text_equal(type, "result")) {
		tell_usage(reading, count_of(stats, "input_tokens"), count_of(stats, "output_tokens"));
		tell_end(reading, failed, failure);
	}
}
