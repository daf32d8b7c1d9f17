/* Tells the answers of `ephrun port` and `ephrun presets`. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/report_parts.h"

#define PORTS_IN_CELL_MAX 6

void report_add_ports(Table *table, const Json *ports)
{
	_cleanup_(buffer_clear) Buffer cell = { 0 };
	size_t count = 0;

	JSON_FOREACH(port, ports)
		if (json_count(json_get(port, "addresses")) > 0 && count++ < PORTS_IN_CELL_MAX)
			buffer_printf(&cell, "%s%" PRId64, count > 1 ? "," : "", json_get_integer(port, "port"));
	if (count > PORTS_IN_CELL_MAX)
		buffer_printf(&cell, ",+%zu", count - PORTS_IN_CELL_MAX);
	table_add(table, STYLE_PLAIN, "%s", count > 0 ? cell.data : "-");
}

static void list_ports(Report *report, const Json *ports)
{
	_cleanup_(table_clear) Table table = TABLE("PORT", "LISTENING ON", "URL");

	JSON_FOREACH(port, ports) {
		_cleanup_(strlist_clear) StringList addresses = { 0 };

		json_get_strings(port, "addresses", &addresses);
		_cleanup_free_ char *joined = strlist_join(&addresses, ",");
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(port, "port"));
		table_add(&table, STYLE_PLAIN, "%s", addresses.count > 0 ? joined : "-");
		table_add(&table, STYLE_PLAIN, "%s", json_get_string(port, "url") ?: "-");
	}
	page_table(&report->out, &table);
}

static void tell_port(Report *report, const Json *result)
{
	const char *url = json_get_string(result, "url");
	const char *plain = field_text(result, "plain_url");
	const Json *ports = json_get(result, "ports");

	if (json_get_boolean(report->params, "close"))
		return;
	if (url)
		page_line(&report->out, STYLE_PLAIN, "%s", url);
	else if (json_count(ports) > 0)
		list_ports(report, ports);
	else
		report_note(report, "%s has no ports", field_text(result, "session"));
	if (url && !text_equal(url, plain))
		report_hint(report, "where a program cannot resolve that name, use %s", plain);
}

static void tell_presets(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("NAME", "FOR");
	const Json *presets = json_get(result, "presets");

	if (field_given(report->params, "preset")) {
		JSON_FOREACH(rule, json_get(json_at(presets, 0), "rules"))
			page_line(&report->out, STYLE_PLAIN, "%s", rule->string);
		return;
	}
	JSON_FOREACH(preset, presets) {
		table_add(&table, STYLE_PLAIN, "%s", field_text(preset, "name"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(preset, "summary"));
	}
	page_table(&report->out, &table);
}

const Reporter ports_reporters[] = {
	{ OPERATION_PORT, .tell = tell_port },
	{ OPERATION_PRESETS, .tell = tell_presets },
	{ 0 },
};
