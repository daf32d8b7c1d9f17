#include "src/cli/report_mission.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/cli/report_parts.h"

/* Of a tool's input or output; --json gives all. */
#define TOOL_LINES_MAX 12

bool report_mission_is_underway(const Json *object)
{
	const char *status = field_text(object, "status");

	return text_equal(status, "pending") || text_equal(status, "active");
}

static Style style_of(const Json *object)
{
	const char *status = field_text(object, "status");

	if (report_mission_is_underway(object))
		return STYLE_CYAN;
	return text_equal(status, "completed")	 ? STYLE_GREEN
	       : text_equal(status, "needs_you") ? STYLE_YELLOW
						 : STYLE_RED;
}

static void add_lines(Page *page, Style style, const char *indent, const char *text, size_t limit)
{
	size_t lines = 0;

	for (; *text; lines++) {
		size_t length = strcspn(text, "\n");

		if (lines < limit) {
			page_add(page, STYLE_PLAIN, "%s", indent);
			page_content(page, style, text, length);
			page_end_line(page);
		}
		text += length + (text[length] == '\n');
	}
	if (lines > limit)
		page_line(page, STYLE_PLAIN, "%s[%zu more line%s]", indent, lines - limit, plural(lines - limit));
}

void report_paragraphs(Page *page, Style style, const char *indent, const char *text)
{
	add_lines(page, style, indent, text, SIZE_MAX);
}

ShortText report_dollars(int64_t micros)
{
	ShortText text;

	snprintf(text.text, sizeof(text.text), "$%.*f", micros > 0 && micros < 10000 ? 4 : 2, (double)micros / 1e6);
	return text;
}

static int64_t count_tokens(const Json *mission)
{
	const Json *usage = json_get(mission, "usage");

	return json_get_integer(usage, "input_tokens") + json_get_integer(usage, "output_tokens");
}

static void tell_status(Report *report, const Json *mission)
{
	const char *detail = field_text(mission, "detail");
	bool one_line = !strchr(detail, '\n');

	page_add(&report->out, STYLE_BOLD, "%s ", field_text(mission, "id"));
	page_add(&report->out, style_of(mission), "%s", field_text(mission, "status"));
	page_line(&report->out, STYLE_PLAIN, "%s%s", *detail ? one_line ? ": " : ":" : "", one_line ? detail : "");
	if (!one_line)
		report_paragraphs(&report->out, STYLE_PLAIN, "    ", detail);
	if (field_given(mission, "hint"))
		report_hint(report, "%s", field_text(mission, "hint"));
}

void report_mission_status(Report *report, const Json *result)
{
	const Json *mission = json_get(result, "mission");

	if (!report_mission_is_underway(mission))
		report_paragraphs(&report->out, STYLE_PLAIN, "", field_text(mission, "answer"));
	tell_status(report, mission);
}

/* The id alone is on standard output, for scripts. */
void report_mission_started(Report *report, const Json *result)
{
	const Json *mission = json_get(result, "mission");
	const char *id = field_text(mission, "id");

	page_line(&report->out, STYLE_PLAIN, "%s", id);
	if (text_equal(field_text(mission, "reason"), "waiting"))
		report_note(report, "it is pending: %s", field_text(mission, "detail"));
	report_hint(report, "follow it with 'ephrun mission logs -f %s', or 'ephrun mission wait %s'", id, id);
}

void report_mission(Report *report, const Json *result)
{
	static const char *const shown[] = { "title", "agent",	 "model",    "slug",
					     "track", "session", "checkout", "directory" };
	const Json *mission = json_get(result, "mission");
	Page *page = &report->out;

	tell_status(report, mission);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		if (field_given(mission, shown[i]))
			page_line(page, STYLE_PLAIN, "%-11s%s", text_equal(shown[i], "slug") ? "project" : shown[i],
				  field_text(mission, shown[i]));
	page_line(page, STYLE_PLAIN, "%-11s%s ago", "started",
		  format_duration(MAX(report->now_ms - json_get_integer(mission, "created_ms"), 0)).text);
	page_line(page, STYLE_PLAIN, "%-11s%" PRId64, "turns", json_get_integer(mission, "turns"));
	if (json_get(mission, "messages_waiting"))
		page_line(page, STYLE_PLAIN, "%-11s%" PRId64 " to be given to the agent", "messages",
			  json_get_integer(mission, "messages_waiting"));
	if (field_given(mission, "library_commit"))
		page_line(page, STYLE_PLAIN, "%-11s%.12s", "library", field_text(mission, "library_commit"));
	page_line(page, STYLE_PLAIN, "%-11s%" PRId64 " tokens, %s", "spent", count_tokens(mission),
		  report_dollars(json_get_integer(json_get(mission, "usage"), "cost_usd_micros")).text);
	if (field_given(mission, "answer"))
		page_end_line(page);
	report_paragraphs(page, STYLE_PLAIN, "    ", field_text(mission, "answer"));
}

void report_mission_removed(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "Deleted the mission %s.", field_text(result, "id"));
}

void report_mission_list(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table =
		TABLE("ID", "STATUS", "REASON", "AGENT", "PROJECT", "AGE", "TOKENS", "TITLE");

	JSON_FOREACH(mission, json_get(result, "missions")) {
		table_add(&table, STYLE_BOLD, "%s", field_text(mission, "id"));
		table_add(&table, style_of(mission), "%s", field_text(mission, "status"));
		table_add(&table, STYLE_PLAIN, "%s", json_get_string(mission, "reason") ?: "-");
		table_add(&table, STYLE_PLAIN, "%s", field_text(mission, "agent"));
		table_add(&table, STYLE_PLAIN, "%s%s%s", json_get_string(mission, "slug") ?: "-",
			  field_given(mission, "track") ? "/" : "", field_text(mission, "track"));
		table_add(&table, STYLE_PLAIN, "%s",
			  format_duration(MAX(report->now_ms - json_get_integer(mission, "created_ms"), 0)).text);
		table_add(&table, STYLE_PLAIN, "%" PRId64, count_tokens(mission));
		table_add(&table, STYLE_PLAIN, "%s", field_text(mission, "title"));
	}
	if (table.count > table.columns)
		page_table(&report->out, &table);
	else
		report_note(report, "no missions");
	if (field_given(result, "next_after"))
		report_hint(report, "there are older ones; add --after %s", field_text(result, "next_after"));
}

static void tell_event(Page *page, const Json *event)
{
	const char *type = field_text(event, "type");
	const char *text = field_text(event, "text");
	bool of_tool = text_after(type, "tool_");

	if (text_equal(type, "usage")) {
		page_line(page, STYLE_PLAIN, "usage: %" PRId64 " tokens in, %" PRId64 " out",
			  json_get_integer(event, "input_tokens"), json_get_integer(event, "output_tokens"));
		return;
	}
	if (text_equal(type, "result"))
		page_add(page, style_of(event), "%s:", field_text(event, "status"));
	else if (text_equal(type, "message"))
		page_add(page, STYLE_BOLD, "%s:", field_text(event, "role"));
	else if (text_equal(type, "tool_call"))
		page_add(page, STYLE_CYAN, "tool %s:", field_text(event, "tool"));
	else if (of_tool)
		page_add(page, STYLE_CYAN, "%s", json_get_boolean(event, "failed") ? "tool failed:" : "tool result:");
	else
		page_add(page, text_equal(type, "error") ? STYLE_RED : STYLE_PLAIN, "%s:", type);
	bool one_line = *text && !text[strcspn(text, "\n") + (strchr(text, '\n') != NULL)];
	if (!one_line)
		page_end_line(page);
	add_lines(page, STYLE_PLAIN, one_line ? " " : "    ", text, of_tool ? TOOL_LINES_MAX : SIZE_MAX);
}

void report_mission_events(Report *report, const Json *result)
{
	JSON_FOREACH(event, json_get(result, "events"))
		tell_event(&report->out, event);
}
