/* The stream of `codex exec --json`: items that start and are completed, within a turn. */
#include "src/mission/agents/format.h"

typedef struct Tool {
	const char *type; /* of its item */
	const char *input; /* the member that holds it */
} Tool;

static const Tool tools[] = {
	{ "command_execution", "command" }, { "file_change", "changes" }, { "mcp_tool_call", "arguments" },
	{ "collab_tool_call", "prompt" },   { "web_search", "query" },	  { "todo_list", "items" },
};

static void read_call(const Reading *reading, const Tool *tool, const Json *item)
{
	const Json *given = json_get(item, tool->input);
	const char *server = json_get_string(item, "server");
	const char *name = json_get_string(item, "tool") ?: tool->type;
	_cleanup_free_ char *full_name = server ? xasprintf("mcp__%s__%s", server, name) : xstrdup(name);
	_cleanup_json_ Json *input = json_new(JSON_OBJECT);

	if (given)
		json_set(input, tool->input, json_copy(given));
	tell_call(reading, json_get_string(item, "id"), full_name, server ? given : input);
}

static void read_output(const Reading *reading, const Json *item)
{
	const char *status = json_get_string(item, "status");
	const char *failure = json_get_string(json_get(item, "error"), "message");
	_cleanup_free_ char *text =
		text_of(json_get(item, "aggregated_output") ?: json_get(json_get(item, "result"), "content"));

	tell_output(reading, json_get_string(item, "id"), failure ?: text, status && !text_equal(status, "completed"));
}

static void read_item(const Reading *reading, const Json *item, bool completed)
{
	const char *type = json_get_string(item, "type");

	for (const Tool *tool = tools; tool < tools + ARRAY_SIZE(tools); tool++) {
		if (text_equal(type, tool->type) && completed)
			read_output(reading, item);
		else if (text_equal(type, tool->type))
			read_call(reading, tool, item);
	}
	if (completed && text_equal(type, "agent_message"))
		tell_message(reading, json_get_string(item, "text"));
	else if (completed && text_equal(type, "reasoning"))
		tell_thinking(reading, json_get_string(item, "text"));
	else if (completed && text_equal(type, "error"))
		tell_error(reading, json_get_string(item, "message"));
}

void read_codex(const Reading *reading, const char *type, Json *line)
{
	const Json *usage = json_get(line, "usage");

	if (text_equal(type, "thread.started")) {
		note_conversation(reading, json_get_string(line, "thread_id"));
	} else if (text_equal(type, "item.started") || text_equal(type, "item.completed")) {
		read_item(reading, json_get(line, "item"), text_equal(type, "item.completed"));
	} else if (text_equal(type, "error")) {
		/* It says this of each retry too. */
		tell_error(reading, json_get_string(line, "message"));
	} else if (text_equal(type, "turn.failed")) {
		tell_end(reading, true, json_get_string(json_get(line, "error"), "message"));
	} else if (text_equal(type, "turn.completed")) {
		tell_usage(reading, count_of(usage, "input_tokens"), count_of(usage, "output_tokens"));
		tell_end(reading, false, NULL);
	}
}
