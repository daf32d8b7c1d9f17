/* A session's network: its mode, its rules and what was blocked. */
#include "src/cli/report_parts.h"

void report_blocked(Report *report, const Json *result)
{
	JSON_FOREACH(item, json_get(result, "blocked")) {
		report_note(report, "blocked %s", field_text(item, "message"));
		report_hint(report, "%s", field_text(item, "hint"));
	}
}

static void tell_allow(Report *report, const Json *result)
{
	const Json *rules = json_get(result, "allow");

	page_line(&report->out, STYLE_PLAIN, "%s: network %s", field_text(result, "session"),
		  field_text(result, "network"));
	JSON_FOREACH(rule, rules)
		if (rule->type == JSON_STRING)
			page_line(&report->out, STYLE_GREEN, "  allowed  %s", rule->string);
	if (json_count(json_get(report->params, "rules")) > 0)
		return;
	JSON_FOREACH(item, json_get(result, "blocked")) {
		page_line(&report->out, STYLE_RED, "  blocked  %s", field_text(item, "message"));
		report_hint(report, "%s", field_text(item, "hint"));
	}
}

const Reporter network_reporters[] = {
	{ OPERATION_ALLOW, .tell = tell_allow },
	{ 0 },
};
