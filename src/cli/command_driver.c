/* External drivers. */
#include "src/cli/report_parts.h"

static char *joined(const Json *driver, const char *key)
{
	_cleanup_(strlist_clear) StringList words = { 0 };

	json_get_strings(driver, key, &words);
	return words.count > 0 ? strlist_join(&words, ",") : xstrdup("-");
}

static void tell_drivers(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("NAME", "USABLE", "TIERS", "ACTIONS", "VERSION", "PROGRAM");

	JSON_FOREACH(driver, json_get(result, "drivers")) {
		_cleanup_free_ char *tiers = joined(driver, "tiers");
		_cleanup_free_ char *actions = joined(driver, "actions");

		table_add(&table, STYLE_PLAIN, "%s", field_text(driver, "name"));
		table_add(&table, STYLE_PLAIN, "%s", json_get_boolean(driver, "usable") ? "yes" : "no");
		table_add(&table, STYLE_PLAIN, "%s", tiers);
		table_add(&table, STYLE_PLAIN, "%s", actions);
		table_add(&table, STYLE_PLAIN, "%s",
			  field_given(driver, "version") ? field_text(driver, "version") : "-");
		table_add(&table, STYLE_PLAIN, "%s",
			  field_given(driver, "program") ? field_text(driver, "program") : "-");
		if (field_given(driver, "fault"))
			report_note(report, "%s", field_text(driver, "fault"));
		if (*field_text(driver, "hint"))
			report_hint(report, "%s", field_text(driver, "hint"));
	}
	if (table.count > table.columns) {
		page_table(&report->out, &table);
		return;
	}
	report_note(report, "no drivers");
	report_hint(report, "add a [driver NAME] to your settings; see drivers.md in ephrun's manual");
}

const Reporter driver_reporters[] = {
	{ OPERATION_DRIVER_LS, .tell = tell_drivers },
	{ 0 },
};
