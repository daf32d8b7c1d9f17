/* Webhooks on the command line. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/report_parts.h"

static void tell_added(Report *report, const Json *result)
{
	const Json *webhook = json_get(result, "webhook");

	page_line(&report->out, STYLE_PLAIN, "Added %s, which sends events to %s.", field_text(webhook, "id"),
		  field_text(webhook, "url"));
	if (!field_given(result, "secret")) {
		report_note(report,
			    "its secret was shown to the first call with this idempotency key, and is not again");
		return;
	}
	page_line(&report->out, STYLE_PLAIN, "Give the receiver this secret, which is not shown again:");
	page_line(&report->out, STYLE_BOLD, "%s", field_text(result, "secret"));
}

/* Allocated. */
static char *describe_filters(const Json *webhook)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	const char *sandbox = json_get_string(webhook, "sandbox_id");
	const char *tenant = json_get_string(webhook, "tenant");

	json_get_strings(webhook, "events", &names);
	_cleanup_free_ char *joined = strlist_join(&names, ",");
	return xasprintf("%s%s%s", *joined ? joined : "all", sandbox ? " of sandbox " : tenant ? " of tenant " : "",
			 sandbox ?: tenant ?: "");
}

static void tell_trouble(Report *report, const Json *webhook)
{
	const char *id = field_text(webhook, "id");

	if (field_given(webhook, "fault"))
		report_note(report, "%s: %s", id, field_text(webhook, "fault"));
	if (text_equal(field_text(webhook, "state"), "disabled") || json_get_integer(webhook, "failed") > 0)
		report_hint(report, "once its receiver is well, run 'ephrun webhook retry %s'", id);
}

static void tell_webhooks(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("ID", "STATE", "PENDING", "FAILED", "EVENTS", "URL");

	JSON_FOREACH(webhook, json_get(result, "webhooks")) {
		_cleanup_free_ char *filters = describe_filters(webhook);
		const char *state = field_text(webhook, "state");

		table_add(&table, STYLE_PLAIN, "%s", field_text(webhook, "id"));
		table_add(&table, text_equal(state, "active") ? STYLE_PLAIN : STYLE_RED, "%s", state);
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(webhook, "pending"));
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(webhook, "failed"));
		table_add(&table, STYLE_PLAIN, "%s", filters);
		table_add(&table, STYLE_PLAIN, "%s%s", field_text(webhook, "url"),
			  json_get_boolean(webhook, "encrypted") ? "" : " (not encrypted)");
		tell_trouble(report, webhook);
	}
	if (table.count > table.columns) {
		page_table(&report->out, &table);
		return;
	}
	report_note(report, "no webhooks");
	report_hint(report, "add one with 'ephrun webhook add URL'");
}

static void tell_removed(Report *report, const Json *result)
{
	JSON_FOREACH(id, json_get(result, "ids"))
		page_line(&report->out, STYLE_PLAIN, "Removed %s.", id->string);
}

static void add_delivery(const Report *report, Table *table, const Json *delivery)
{
	const char *state = field_text(delivery, "state");
	int64_t wait_ms = json_get_integer(delivery, "next_attempt_ms") - report->now_ms;

	table_add(table, STYLE_PLAIN, "%s", field_text(delivery, "id"));
	table_add(table, STYLE_PLAIN, "%s", field_text(delivery, "event"));
	table_add(table, STYLE_PLAIN, "%s",
		  format_duration(MAX(report->now_ms - json_get_integer(delivery, "queued_ms"), 0)).text);
	if (wait_ms > 0)
		table_add(table, STYLE_YELLOW, "%s, in %s", state, format_duration(wait_ms).text);
	else
		table_add(table, text_equal(state, "failed") ? STYLE_RED : STYLE_PLAIN, "%s", state);
	table_add(table, STYLE_PLAIN, "%" PRId64, json_get_integer(delivery, "attempts"));
	if (field_given(delivery, "status") && !field_given(delivery, "fault"))
		table_add(table, STYLE_PLAIN, "status %" PRId64, json_get_integer(delivery, "status"));
	else
		table_add(table, STYLE_PLAIN, "%s", json_get_string(delivery, "fault") ?: "-");
}

static void tell_deliveries(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("ID", "EVENT", "AGE", "STATE", "ATTEMPTS", "OUTCOME");
	int64_t omitted = json_get_integer(result, "omitted");

	JSON_FOREACH(delivery, json_get(result, "deliveries"))
		add_delivery(report, &table, delivery);
	if (table.count > table.columns)
		page_table(&report->out, &table);
	else
		report_note(report, "no deliveries");
	if (omitted > 0)
		report_note(report, "%" PRId64 " earlier left out; -n COUNT gives more", omitted);
}

static void tell_retried(Report *report, const Json *result)
{
	int64_t count = json_get_integer(result, "queued");

	page_line(&report->out, STYLE_PLAIN, "Queued %" PRId64 " deliver%s.", count, count == 1 ? "y" : "ies");
}

const Reporter webhook_reporters[] = {
	{ OPERATION_WEBHOOK_ADD, .tell = tell_added },
	{ OPERATION_WEBHOOK_LS, .tell = tell_webhooks },
	{ OPERATION_WEBHOOK_RM, .tell = tell_removed },
	{ OPERATION_WEBHOOK_LOG, .tell = tell_deliveries, .paged = true },
	{ OPERATION_WEBHOOK_RETRY, .tell = tell_retried },
	{ 0 },
};
