/* A session's limits, its time to live and its pauses. */
#include <inttypes.h>
#include <stdio.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/cli/report_parts.h"

static ShortText as_size(int64_t bytes)
{
	return format_size((uint64_t)bytes);
}

static ShortText as_count(int64_t count)
{
	ShortText result;

	snprintf(result.text, sizeof(result.text), "%" PRId64, count);
	return result;
}

static ShortText as_thousandths(int64_t count)
{
	ShortText result;

	snprintf(result.text, sizeof(result.text), "%.7g", (double)count / 1000);
	return result;
}

/* To the second, lest an hour that was just given read as 59 minutes. */
static ShortText time_left(const Report *report, const Json *result)
{
	return format_duration(json_get_integer(result, "stops_ms") - report->now_ms + SECOND_MS - 1);
}

static void tell_limits(Report *report, const Json *result)
{
	static const struct {
		const char *label;
		const char *member;
		ShortText (*format)(int64_t value);
		const char *fallback;
		const char *strikes;
		const char *struck;
	} rows[] = {
		{ "Memory:", "memory_bytes", as_size, "default_memory_bytes", "oom_kills", "killed" },
		{ "CPUs:", "cpu_millis", .format = as_thousandths },
		{ "Processes:", "pids", as_count, "default_pids", "refused_forks", "refused" },
		{ "Disk:", "disk_limit_bytes", .format = as_size },
	};
	Page *out = &report->out;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		int64_t limit = json_get_integer(result, rows[i].member);
		int64_t fallback = rows[i].fallback ? json_get_integer(result, rows[i].fallback) : 0;
		int64_t strikes = rows[i].strikes ? json_get_integer(result, rows[i].strikes) : 0;

		page_add(out, STYLE_PLAIN, "%-11s%s%s", rows[i].label,
			 limit || fallback ? rows[i].format(limit ? limit : fallback).text : "no limit",
			 !limit && fallback ? " (the default)" : "");
		if (strikes > 0)
			page_add(out, STYLE_RED, ", %" PRId64 " %s", strikes, rows[i].struck);
		page_end_line(out);
	}
	if (!field_given(result, "stops_ms"))
		page_line(out, STYLE_PLAIN, "%-11sno limit", "Time:");
	else if (json_get_integer(result, "stops_ms") <= report->now_ms)
		page_line(out, STYLE_PLAIN, "%-11srun out", "Time:");
	else
		page_line(out, STYLE_PLAIN, "%-11s%s left", "Time:", time_left(report, result).text);
}

static void tell_extended(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "%s has %s left.", field_text(result, "session"),
		  time_left(report, result).text);
}

static void tell_paused(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN,
		  json_get_boolean(result, "changed") ? "Paused %s." : "%s was paused already.",
		  field_text(result, "session"));
}

static void tell_resumed(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, json_get_boolean(result, "changed") ? "Resumed %s." : "%s was not paused.",
		  field_text(result, "session"));
}

const Reporter limits_reporters[] = {
	{ OPERATION_LIMIT, .tell = tell_limits },
	{ OPERATION_EXTEND, .tell = tell_extended },
	{ OPERATION_PAUSE, .tell = tell_paused },
	{ OPERATION_RESUME, .tell = tell_resumed },
	{ 0 },
};
