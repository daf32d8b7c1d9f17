/* The stream of `opencode run --format json`: each part of a message once it is finished, in steps. */
#include "src/mission/agents/format.h"

static void read_tool(const Reading *reading, const Json *part)
{
	const char *id = json_get_string(part, "callID");
	const Json *state = json_get(part, "state");

	tell_call(reading, id, json_get_string(part, "tool"), json_get(state, "input"));
	tell_output(reading, id, json_get_string(state, "output") ?: json_get_string(state, "error"),
		    !text_equal(json_get_string(state, "status"), "completed") ||
			    json_get_integer(json_get(state, "metadata"), "exit") != 0);
}

/* Nothing marks the end of the turn but a step after which no tool's result is due. */
static void read_step_end(const Reading *reading, const Json *part)
{
	const Json *tokens = json_get(part, "tokens");
	const Json *cache = json_get(tokens, "cache");
	const char *reason = json_get_string(part, "reason");

	tell_usage(reading, count_of(tokens, "input") + count_of(cache, "read") + count_of(cache, "write"),
		   count_of(tokens, "output") + count_of(tokens, "reasoning"));
	if (reason && !text_equal(reason, "tool-calls"))
		tell_end(reading, false, NULL);
}

void read_opencode(const Reading *reading, const char *type, Json *line)
{
	const Json *part = json_get(line, "part");
	const Json *error = json_get(line, "error");

	note_conversation(reading, json_get_string(line, "sessionID"));
	if (text_equal(type, "text"))
		tell_message(reading, json_get_string(part, "text"));
	else if (text_equal(type, "reasoning"))
		tell_thinking(reading, json_get_string(part, "text"));
	else if (text_equal(type, "tool_use"))
		read_tool(reading, part);
	else if (text_equal(type, "step_finish"))
		read_step_end(reading, part);
	else if (text_equal(type, "error"))
		tell_end(reading, true,
			 json_get_string(json_get(error, "data"), "message") ?: json_get_string(error, "name"));
}
