/* Events, traces, operations and the supervisor's health, told to people; and following the event log. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"
#include "src/client/call.h"

#define WATERFALL_WIDTH 40
#define LOSSES_MAX 10
#define LOSS_PAUSE_MS 200

static ShortText format_time(int64_t milliseconds)
{
	time_t seconds = (time_t)(milliseconds / SECOND_MS);
	ShortText text;
	struct tm parts;

	if (!localtime_r(&seconds, &parts) || strftime(text.text, sizeof(text.text), "%F %T", &parts) == 0)
		return (ShortText){ "?" };
	return text;
}

static ShortText format_microseconds(int64_t microseconds)
{
	bool seconds = microseconds >= 1000000;
	ShortText text;

	snprintf(text.text, sizeof(text.text), "%.2f %s", (double)microseconds / (seconds ? 1e6 : 1e3),
		 seconds ? "s" : "ms");
	return text;
}

static void tell_event(Page *page, const Json *event)
{
	page_add(page, STYLE_PLAIN, "%s  ", format_time(json_get_integer(event, "time_ms")).text);
	page_add(page, field_given(event, "code") ? STYLE_RED : STYLE_CYAN, "%-16s", field_text(event, "name"));
	page_add(page, STYLE_YELLOW, "  %-16s",
		 field_given(event, "operation_id") ? field_text(event, "operation_id") : "-");
	if (field_given(event, "session"))
		page_add(page, STYLE_BOLD, "  %s", field_text(event, "session"));
	if (field_given(event, "revision"))
		page_add(page, STYLE_PLAIN, "  revision %" PRId64, json_get_integer(event, "revision"));
	if (field_given(event, "code"))
		page_add(page, STYLE_RED, "  %s", field_text(event, "code"));
	if (field_given(event, "detail"))
		page_add(page, STYLE_PLAIN, "  %s", field_text(event, "detail"));
	page_end_line(page);
}

static void tell_events(Report *report, const Json *result)
{
	uint64_t dropped = (uint64_t)json_get_integer(result, "dropped");

	JSON_FOREACH(event, json_get(result, "events"))
		tell_event(&report->out, event);
	if (dropped > 0)
		report_note(report, "the log no longer has the %" PRIu64 " event%s after the cursor", dropped,
			    plural(dropped));
	if (json_get_boolean(report->params, "follow"))
		return;
	if (json_get_boolean(result, "more"))
		report_hint(report, "more events follow; go on with --cursor %s", field_text(result, "cursor"));
	else if (json_get_boolean(result, "earlier") && !field_given(report->params, "last_n"))
		report_hint(report,
			    "there are earlier events; -n COUNT gives more, and --cursor 0 starts at the first");
}

/* Asks again, after the last answer's cursor, until that fails. A supervisor that has gone is started anew. */
static int follow_events(Cli *cli)
{
	Json *params = cli->invocation.params;

	for (int losses = 0;;) {
		_cleanup_(call_clear) Call call =
			CALL_INIT(.instance = &cli->instance, .operation = cli->invocation.operation, .params = params);
		_cleanup_json_ Json *follow = json_detach(params, "follow");
		int64_t asked_ms = monotonic_ms();

		call_begin(&call, -1);
		call_finish(&call);
		json_set(params, "follow", TAKE_POINTER(follow));
		if (call.failure) {
			ErrorCode code = error_code_from_name(json_get_string(call.failure, "code"));

			losses = monotonic_ms() - asked_ms > MINUTE_MS ? 1 : losses + 1;
			if ((!call.lost && code != ERROR_UNAVAILABLE) || losses > LOSSES_MAX)
				return cli_print_failure(cli, call.failure);
			poll(NULL, 0, LOSS_PAUSE_MS);
			continue;
		}
		losses = 0;
		bool idle = field_given(params, "wait_ms") && json_count(json_get(call.result, "events")) == 0 &&
			    json_count(json_get(call.result, "warnings")) == 0 &&
			    !json_get_integer(call.result, "dropped");
		int status = idle ? EXIT_SUCCESS : cli_print_result(cli, call.result);
		if (status != EXIT_SUCCESS)
			return status;
		json_free(json_detach(params, "last_n"));
		json_set_string(params, "cursor", field_text(call.result, "cursor"));
		json_set_integer(params, "wait_ms", DAY_MS);
	}
}

static int perform_events(Cli *cli)
{
	return json_get_boolean(cli->invocation.params, "follow") ? follow_events(cli) : cli_call(cli);
}

static void tell_span(Table *table, const Json *span, int64_t total_us)
{
	int64_t start_us = json_get_integer(span, "start_us");
	int64_t duration_us = json_get_integer(span, "duration_us");
	int64_t from = MIN(start_us * WATERFALL_WIDTH / total_us, WATERFALL_WIDTH - 1);
	int64_t to = MAX((start_us + duration_us) * WATERFALL_WIDTH / total_us, from + 1);
	char bar[WATERFALL_WIDTH + 1] = { 0 };

	for (int64_t i = 0; i < WATERFALL_WIDTH; i++)
		bar[i] = i >= from && i < to ? '#' : '.';
	table_add(table, STYLE_PLAIN, "%*s%s", 2 * (int)json_get_integer(span, "depth"), "", field_text(span, "name"));
	table_add(table, STYLE_PLAIN, "%9s", format_microseconds(start_us).text);
	table_add(table, STYLE_PLAIN, "%9s", format_microseconds(duration_us).text);
	table_add(table, STYLE_CYAN, "%s%s", bar, json_get_boolean(span, "open") ? " goes on" : "");
}

static void tell_trace(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("PHASE", "    START", "     TIME", "WATERFALL");
	int64_t total_us = MAX(json_get_integer(result, "duration_us"), 1);

	if (!field_given(result, "trace_id")) {
		report_note(report, "nothing has been done in this project since the supervisor started");
		return;
	}
	page_line(&report->out, STYLE_BOLD, "%s %s: %s, %s", field_text(result, "operation"),
		  field_text(result, "trace_id"), field_text(result, "state"), format_microseconds(total_us).text);
	JSON_FOREACH(span, json_get(result, "spans"))
		tell_span(&table, span, total_us);
	page_table(&report->out, &table);
	if (json_get_integer(result, "omitted") > 0)
		report_note(report, "later phases that are not shown: %" PRId64, json_get_integer(result, "omitted"));
}

static void tell_operation(Report *report, const Json *result)
{
	const Json *failure = json_get(result, "failure");
	Page *page = &report->out;

	page_line(page, STYLE_BOLD, "%s %s: %s", field_text(result, "operation"), field_text(result, "operation_id"),
		  field_text(result, "state"));
	if (field_given(result, "started_ms"))
		page_line(page, STYLE_PLAIN, "started: %s", format_time(json_get_integer(result, "started_ms")).text);
	if (field_given(result, "ended_ms"))
		page_line(page, STYLE_PLAIN, "ended: %s", format_time(json_get_integer(result, "ended_ms")).text);
	if (failure)
		page_line(page, STYLE_RED, "%s: %s", field_text(failure, "code"), field_text(failure, "message"));
	JSON_FOREACH(member, json_get(result, "result")) {
		if (member->type == JSON_INTEGER)
			page_line(page, STYLE_PLAIN, "%s: %" PRId64, member->key, member->integer);
		else if (member->type == JSON_STRING && !text_equal(member->key, "operation_id"))
			page_line(page, STYLE_PLAIN, "%s: %.200s", member->key, member->string);
		else if (member->type == JSON_ARRAY && member->count > 0)
			page_line(page, STYLE_PLAIN, "%s: %zu", member->key, member->count);
	}
	if (text_equal(field_text(result, "state"), "interrupted"))
		report_hint(report, "it may have done its work; with an idempotency key, repeating it is safe");
}

static ShortText size_of(const Json *object, const char *key)
{
	return format_size((uint64_t)json_get_integer(object, key));
}

static void tell_health(Report *report, const Json *result)
{
	_cleanup_(strlist_clear) StringList problems = { 0 };

	json_get_strings(result, "problems", &problems);
	ARRAY_FOREACH(problem, &problems)
		page_line(&report->out, STYLE_RED, "%s", *problem);
	if (problems.count == 0)
		page_line(&report->out, STYLE_PLAIN, "The supervisor is serving, and has %s of disk free.",
			  size_of(result, "free_bytes").text);
	JSON_FOREACH(session, json_get(result, "lost_sessions"))
		page_line(&report->out, STYLE_YELLOW,
			  "The session %s of sandbox %s lost its processes; its files are kept.",
			  field_text(session, "name"), field_text(session, "sandbox_id"));
}

static void tell_daemon(Report *report, const Json *result)
{
	static const char *const counts[] = { "threads",     "descriptors",	 "connections", "jobs_running",
					      "jobs_queued", "requests_waiting", "requests",	"failures" };
	_cleanup_(table_clear) Table table = TABLE("OPERATION", "REQUESTS", "FAILURES");
	Page *page = &report->out;

	page_line(page, STYLE_BOLD, "ephrund %s, pid %" PRId64 ", up %s", field_text(result, "version"),
		  json_get_integer(result, "pid"), format_duration(json_get_integer(result, "uptime_ms")).text);
	page_line(page, STYLE_PLAIN, "%-18s%s, at most %s", "memory", size_of(result, "memory_bytes").text,
		  size_of(result, "peak_memory_bytes").text);
	page_line(page, STYLE_PLAIN, "%-18s%s", "cpu",
		  format_microseconds(json_get_integer(result, "cpu_ms") * 1000).text);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		page_line(page, STYLE_PLAIN, "%-18s%" PRId64, counts[i], json_get_integer(result, counts[i]));
	if (json_count(json_get(result, "operations")) == 0)
		return;
	JSON_FOREACH(operation, json_get(result, "operations")) {
		table_add(&table, STYLE_PLAIN, "%s", field_text(operation, "name"));
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(operation, "requests"));
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(operation, "failures"));
	}
	page_end_line(page);
	page_table(page, &table);
}

const Reporter journal_reporters[] = {
	{ OPERATION_EVENTS, .tell = tell_events, .perform = perform_events },
	{ OPERATION_TRACE, .tell = tell_trace },
	{ OPERATION_OPERATION_SHOW, .tell = tell_operation },
	{ OPERATION_OPERATION_WAIT, .tell = tell_operation },
	{ OPERATION_HEALTH, .tell = tell_health },
	{ OPERATION_DAEMON, .tell = tell_daemon },
	{ 0 },
};
