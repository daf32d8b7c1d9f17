/* Tells the answers of `ephrun place` and `ephrun quota`. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/report_parts.h"

static void add_node(Table *table, const Json *node)
{
	_cleanup_(buffer_clear) Buffer points = { 0 };

	table_add(table, STYLE_PLAIN, "%s", field_text(node, "name"));
	if (json_get_string(node, "reason")) {
		table_add(table, STYLE_PLAIN, "-");
		table_add(table, STYLE_YELLOW, "%s", field_text(node, "reason"));
		return;
	}
	JSON_FOREACH(merit, json_get(node, "points"))
		if (merit->type == JSON_INTEGER && merit->integer > 0)
			buffer_printf(&points, "%s%s %" PRId64, points.size > 0 ? ", " : "", merit->key,
				      merit->integer);
	table_add(table, STYLE_PLAIN, "%" PRId64, json_get_integer(node, "rank"));
	table_add(table, STYLE_PLAIN, "%s", buffer_text(&points));
}

static void tell_place(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("NODE", "RANK", "WHY");

	page_line(&report->out, STYLE_PLAIN, "risk       %" PRId64, json_get_integer(result, "score"));
	JSON_FOREACH(signal, json_get(result, "signals"))
		page_line(&report->out, STYLE_PLAIN, "           %2" PRId64 " for %s",
			  json_get_integer(signal, "points"), field_text(signal, "meaning"));
	page_line(&report->out, STYLE_PLAIN, "isolation  %s", field_text(result, "isolation"));
	page_line(&report->out, STYLE_PLAIN, "node       %s", field_text(result, "node"));
	if (json_count(json_get(result, "nodes")) < 2)
		return;
	JSON_FOREACH(node, json_get(result, "nodes"))
		add_node(&table, node);
	page_end_line(&report->out);
	page_table(&report->out, &table);
	if (json_get_integer(result, "omitted") > 0)
		report_note(report, "and %" PRId64 " more", json_get_integer(result, "omitted"));
}

static char *format_amount(const char *member, int64_t amount)
{
	if (text_ends_with(member, "_bytes"))
		return xstrdup(format_size((uint64_t)amount).text);
	return xasprintf("%.10g", (double)amount / (text_ends_with(member, "_millis") ? 1000 : 1));
}

static void tell_quota(Report *report, const Json *result)
{
	static const char *const members[] = { "sessions", "cpu_millis", "memory_bytes", "disk_bytes" };
	_cleanup_(table_clear) Table table = TABLE("TENANT", "SESSIONS", "CPUS", "MEMORY", "DISK");

	JSON_FOREACH(tenant, json_get(result, "tenants")) {
		table_add(&table, STYLE_PLAIN, "%s", field_text(tenant, "name"));
		for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
			int64_t most = json_get_integer(json_get(tenant, "quota"), members[i]);
			_cleanup_free_ char *bound = most ? format_amount(members[i], most) : NULL;
			_cleanup_free_ char *taken =
				format_amount(members[i], json_get_integer(json_get(tenant, "reserved"), members[i]));

			table_add(&table, STYLE_PLAIN, "%s%s%s", taken, bound ? " of " : "", bound ?: "");
		}
	}
	page_table(&report->out, &table);
}

const Reporter place_reporters[] = {
	{ OPERATION_PLACE, .tell = tell_place },
	{ OPERATION_QUOTA, .tell = tell_quota },
	{ 0 },
};
