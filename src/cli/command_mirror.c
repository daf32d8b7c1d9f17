/* Tells the answer of `ephrun node recover`. */
#include "src/base/text.h"
#include "src/cli/report_parts.h"

static void tell_recover(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("SESSION", "SANDBOX", "PROJECT", "FILES");
	const char *node = field_text(result, "node");
	const Json *held = NULL;

	if (json_count(json_get(result, "sessions")) == 0) {
		report_note(report, "no open session runs on %s, and none of its own runs here", node);
		return;
	}
	JSON_FOREACH(item, json_get(result, "sessions")) {
		const char *state = field_text(item, "state");

		table_add(&table, STYLE_BOLD, "%s", field_text(item, "session"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(item, "sandbox_id"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(item, "path"));
		if (text_equal(state, "home"))
			table_add(&table, STYLE_GREEN, "all are home");
		else if (text_equal(state, "last_known"))
			table_add(&table, STYLE_YELLOW, "as they last came home");
		else
			table_add(&table, STYLE_PLAIN, "held here for %s", node);
		if (text_equal(state, "held"))
			held = item;
		if (field_given(item, "stray"))
			report_hint(report, "if %s comes back, 'ephrun restore %s' has what was written since", node,
				    field_text(item, "stray"));
	}
	page_table(&report->out, &table);
	if (held)
		report_hint(report, "save one with: ephrun diff --sandbox %s %s >work.patch",
			    field_text(held, "sandbox_id"), field_text(held, "session"));
}

const Reporter mirror_reporters[] = {
	{ OPERATION_NODE_RECOVER, .tell = tell_recover },
	{ 0 },
};
