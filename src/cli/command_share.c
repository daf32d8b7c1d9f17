/* Tells the answers of `ephrun share` and `ephrun http`. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/report_parts.h"
#include "src/cli/tunnel.h"

/* Rounded up, so that a new share of 2h does not show as 1h. */
static ShortText time_left(const Report *report, const Json *share)
{
	const int64_t slack_ms = 999;
	int64_t left_ms = MAX(json_get_integer(share, "expires_ms") - report->now_ms, 0);

	return format_duration(left_ms + MAX(slack_ms, left_ms / 1000));
}

static void tell_create(Report *report, const Json *result)
{
	if (field_given(result, "url"))
		page_line(&report->out, STYLE_PLAIN, "%s", field_text(result, "url"));
	else
		report_hint(report, "the answer to a repeat has no URL; 'ephrun share ls' shows it");
	if (field_given(result, "expires_ms"))
		report_hint(report, "it expires in %s; 'ephrun share rm %s' revokes it now",
			    time_left(report, result).text, field_text(result, "id"));
	else
		report_hint(report, "it lasts as long as the session; 'ephrun share rm %s' revokes it now",
			    field_text(result, "id"));
}

static void tell_ls(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("ID", "SESSION", "PORT", "STATE", "EXPIRES", "ACCESS", "URL");
	const Json *shares = json_get(result, "shares");
	bool down = false;

	if (json_count(shares) == 0) {
		report_note(report, "nothing is shared");
		return;
	}
	JSON_FOREACH(share, shares) {
		bool encrypted = json_get_boolean(share, "encrypted");

		down |= text_equal(field_text(share, "state"), "down");
		table_add(&table, STYLE_PLAIN, "%s", field_text(share, "id"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(share, "session"));
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(share, "port"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(share, "state"));
		table_add(&table, STYLE_PLAIN, "%s",
			  field_given(share, "expires_ms") ? time_left(report, share).text : "never");
		table_add(&table, encrypted ? STYLE_YELLOW : STYLE_RED, "public%s%s",
			  json_get_boolean(share, "guessable") ? ", guessable" : "",
			  encrypted ? "" : ", not encrypted");
		table_add(&table, STYLE_PLAIN, "%s", field_text(share, "url"));
	}
	page_table(&report->out, &table);
	if (down)
		report_hint(report, "supervisor.log, in ephrun's state directory, says why a share is down");
}

static void tell_rm(Report *report, const Json *result)
{
	JSON_FOREACH(id, json_get(result, "ids"))
		page_line(&report->out, STYLE_PLAIN, "revoked %s", id->string);
	if (json_count(json_get(result, "ids")) == 0)
		report_note(report, "nothing is shared");
}

static void tell_http(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "%s", field_text(result, "url"));
	if (field_given(result, "expires_ms"))
		report_hint(report, "it ends in %s, or with Ctrl-C", time_left(report, result).text);
	else
		report_hint(report, "Ctrl-C ends it");
}

const Reporter share_reporters[] = {
	{ OPERATION_SHARE_CREATE, .tell = tell_create },
	{ OPERATION_SHARE_LS, .tell = tell_ls },
	{ OPERATION_SHARE_RM, .tell = tell_rm },
	{ OPERATION_HTTP, .tell = tell_http, .perform = tunnel_perform },
	{ 0 },
};
