/* Controllers and conversations, told to people. */
#include <inttypes.h>

#include "src/cli/cli.h"
#include "src/cli/report_mission.h"
#include "src/cli/report_parts.h"

static ShortText time_between(int64_t from_ms, int64_t to_ms)
{
	return format_duration(MAX(to_ms - from_ms, 0));
}

static void tell_posted(Report *report, const Json *result)
{
	report_note(report, "delivery %" PRId64 " to %s", json_get_integer(result, "id"), field_text(result, "route"));
}

static void tell_deliveries(Report *report, const Json *result)
{
	JSON_FOREACH(delivery, json_get(result, "deliveries")) {
		page_add(&report->out, STYLE_BOLD, "%" PRId64 " %s", json_get_integer(delivery, "id"),
			 field_text(delivery, "from"));
		page_line(&report->out, STYLE_PLAIN, "%s%s, %s ago", field_given(delivery, "mission_id") ? " " : "",
			  field_text(delivery, "mission_id"),
			  time_between(json_get_integer(delivery, "time_ms"), report->now_ms).text);
		report_paragraphs(&report->out, STYLE_PLAIN, "    ", field_text(delivery, "text"));
	}
	if (json_count(json_get(result, "deliveries")) == 0)
		report_note(report, "no deliveries");
	if (json_get_boolean(result, "more"))
		report_hint(report, "there are more; add --after %" PRId64, json_get_integer(result, "cursor"));
}

void report_controller_state(Report *report, const Json *controller)
{
	int64_t failures = json_get_integer(controller, "failures");
	int64_t next_ms = json_get_integer(controller, "next_ms");
	Page *page = &report->out;

	page_add(page, STYLE_PLAIN, REPORT_LABEL "%s", "controller", field_text(controller, "state"));
	if (next_ms > report->now_ms)
		page_add(page, STYLE_PLAIN, ", and runs in %s", time_between(report->now_ms, next_ms).text);
	if (failures > 0)
		page_add(page, STYLE_RED, "; %" PRId64 " failure%s in a row", failures, plural((uint64_t)failures));
	page_end_line(page);
}

static void tell_terms(Page *page, const Json *terms)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (json_count(terms) == 0)
		return;
	json_write(&text, terms);
	page_line(page, STYLE_PLAIN, REPORT_LABEL "%s", "terms", text.data);
}

static void tell_controller(Report *report, const Json *result)
{
	static const char *const texts[] = { "command", "agent", "model", "prompt" };
	const Json *controller = json_get(result, "controller");
	int64_t every_ms = json_get_integer(controller, "every_ms");
	const char *slug = field_text(result, "slug");
	Page *page = &report->out;

	if (!controller) {
		page_line(page, STYLE_PLAIN, "%s has no controller.", slug);
		return;
	}
	report_controller_state(report, controller);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		report_labelled(page, texts[i], field_text(controller, texts[i]));
	tell_terms(page, json_get(controller, "terms"));
	report_labelled(page, "every", every_ms ? format_duration(every_ms).text : "");
	report_labelled(page, "timeout", format_duration(json_get_integer(controller, "timeout_ms")).text);
	page_add(page, STYLE_PLAIN, REPORT_LABEL "%" PRId64, "runs", json_get_integer(controller, "runs"));
	if (field_given(controller, "ended_ms"))
		page_add(page, STYLE_PLAIN, "; the last ended %s ago",
			 time_between(json_get_integer(controller, "ended_ms"), report->now_ms).text);
	page_end_line(page);
	report_labelled(page, "mission", field_text(controller, "mission_id"));
	if (json_get_integer(controller, "failures") > 0)
		report_hint(report, "'%s project log %s' says why it failed", report->program, slug);
	else if (json_get_integer(controller, "runs") == 0 && text_equal(field_text(controller, "state"), "idle"))
		report_hint(report, "run it now with '%s project controller %s --wake'", report->program, slug);
}

static int say(Cli *cli)
{
	Error error;

	return cli_read_text(cli->invocation.params, "text", &error) < 0 ? cli_print_error(cli, &error) : cli_call(cli);
}

/* It needs no sandbox of the directory, but a new controller keeps variables, and relative paths start there. */
static int set_controller(Cli *cli)
{
	Json *params = cli->invocation.params;
	Error error;

	if ((json_get(params, "command") || json_get(params, "agent")) && cli_add_place(params, &error) < 0)
		return cli_print_error(cli, &error);
	return cli_call(cli);
}

const Reporter control_reporters[] = {
	{ OPERATION_PROJECT_SAY, .tell = tell_posted, .perform = say },
	{ OPERATION_PROJECT_LOG, .tell = tell_deliveries, .paged = true },
	{ OPERATION_PROJECT_CONTROLLER, .tell = tell_controller, .perform = set_controller },
	{ 0 },
};
