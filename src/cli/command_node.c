/* Tells the answers of `ephrun node`. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/report_parts.h"

static void add_node(Table *table, const Json *node)
{
	const char *state = field_text(node, "state");
	const Json *capacity = json_get(node, "capacity");
	const Json *reserved = json_get(node, "reserved");
	_cleanup_(strlist_clear) StringList labels = { 0 };

	json_get_strings(node, "labels", &labels);
	_cleanup_free_ char *joined = strlist_join(&labels, " ");
	table_add(table, STYLE_PLAIN, "%s%s", field_text(node, "name"),
		  json_get_boolean(node, "self") ? " (here)" : "");
	table_add(table,
		  text_equal(state, "ready")   ? STYLE_GREEN
		  : text_equal(state, "stale") ? STYLE_RED
					       : STYLE_YELLOW,
		  "%s", state);
	table_add(table, STYLE_PLAIN, "%s", json_get_boolean(node, "worker") ? "yes" : "no");
	table_add(table, STYLE_PLAIN, "%s", field_text(node, "isolation"));
	table_add(table, STYLE_PLAIN, "%" PRId64, json_get_integer(reserved, "sessions"));
	table_add(table, STYLE_PLAIN, "%g of %g", (double)json_get_integer(reserved, "cpu_millis") / 1000,
		  (double)json_get_integer(capacity, "cpu_millis") / 1000);
	table_add(table, STYLE_PLAIN, "%s of %s",
		  format_size((uint64_t)json_get_integer(reserved, "memory_bytes")).text,
		  format_size((uint64_t)json_get_integer(capacity, "memory_bytes")).text);
	table_add(table, STYLE_PLAIN, "%" PRId64 "%%", json_get_integer(node, "pressure") / 10);
	table_add(table, STYLE_PLAIN, "%s", field_given(node, "region") ? field_text(node, "region") : "-");
	table_add(table, STYLE_PLAIN, "%s", labels.count > 0 ? joined : "-");
}

static void tell_ls(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("NAME", "STATE", "WORKER", "ISOLATION", "SESSIONS", "CPUS", "MEMORY",
						   "PRESSURE", "REGION", "LABELS");
	const Json *problem = json_get(json_get(result, "link"), "problem");

	if (!field_given(result, "link")) {
		report_note(report, "this machine is in no fleet");
		report_hint(report, "[fleet] in your settings, with url and name, joins one");
		return;
	}
	JSON_FOREACH(node, json_get(result, "nodes"))
		add_node(&table, node);
	page_table(&report->out, &table);
	if (problem)
		report_note(report, "%s", field_text(problem, "message"));
	if (*field_text(problem, "hint"))
		report_hint(report, "%s", field_text(problem, "hint"));
}

static void tell_drain(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "%s %s", field_text(result, "name"),
		  json_get_boolean(result, "draining") ? "takes no new sessions; those that it has go on"
						       : "takes sessions again");
}

static void tell_rm(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "forgot %s", field_text(result, "name"));
}

static void tell_ping(Report *report, const Json *result)
{
	double seconds = (double)MAX(json_get_integer(result, "transfer_us"), 1) / 1e6;
	uint64_t sent = (uint64_t)json_get_integer(result, "sent_bytes");

	page_line(&report->out, STYLE_PLAIN, "%s, with ephrun %s, answered in %.1f ms", field_text(result, "name"),
		  field_text(result, "version"), (double)json_get_integer(result, "round_trip_us") / 1000);
	if (sent > 0)
		page_line(&report->out, STYLE_PLAIN, "%s arrived whole in %.2f s, which is %s a second",
			  format_size(sent).text, seconds, format_size((uint64_t)((double)sent / seconds)).text);
}

const Reporter node_reporters[] = {
	{ OPERATION_NODE_LS, .tell = tell_ls },
	{ OPERATION_NODE_DRAIN, .tell = tell_drain },
	{ OPERATION_NODE_RM, .tell = tell_rm },
	{ OPERATION_NODE_PING, .tell = tell_ping },
	{ 0 },
};
