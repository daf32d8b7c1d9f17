/* Grok's streaming-messages-json. It is Claude Code's format, but a tool's result is Grok's record of it, as JSON. */
#include "src/mission/agents/format.h"

/* Leaves only what the model was shown, where the record says that. */
static void unwrap_output(Json *block)
{
	const char *content = json_get_string(block, "content");
	Error ignored;
	_cleanup_json_ Json *record = content ? json_parse(content, strlen(content), &ignored) : NULL;
	const char *shown = json_get_string(record, "output_for_prompt");

	if (shown)
		json_set_string(block, "content", shown);
	if (json_get_integer(record, "exit_code") != 0)
		json_set_boolean(block, "is_error", true);
}

void read_grok(const Reading *reading, const char *type, Json *line)
{
	const Json *blocks = text_equal(type, "user") ? json_get(json_get(line, "message"), "content") : NULL;

	for (size_t i = 0; i < json_count(blocks); i++)
		unwrap_output(json_at(blocks, i));
	read_claude(reading, type, line);
}
