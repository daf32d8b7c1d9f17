/* Forks, checkpoints and rollbacks, for people. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/report_parts.h"

static char *join_names(const Json *result, const char *key)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	json_get_strings(result, key, &names);
	return strlist_join(&names, ", ");
}

static void tell_fork(Report *report, const Json *result)
{
	_cleanup_free_ char *forks = join_names(result, "forks");

	page_line(&report->out, STYLE_PLAIN, "Forked %s as %s.", field_text(result, "session"), forks);
}

static void list_checkpoints(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("LABEL", "AGE", "BASE");
	const Json *checkpoints = json_get(result, "checkpoints");

	JSON_FOREACH(item, checkpoints) {
		table_add(&table, STYLE_PLAIN, "%s", field_text(item, "label"));
		table_add(&table, STYLE_PLAIN, "%s",
			  format_duration(MAX(report->now_ms - json_get_integer(item, "created_ms"), 0)).text);
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(item, "base_revision"));
	}
	if (json_count(checkpoints) > 0)
		page_table(&report->out, &table);
	else
		report_note(report, "%s has no checkpoints", field_text(result, "session"));
}

static void tell_checkpoint(Report *report, const Json *result)
{
	if (field_given(result, "checkpoints"))
		list_checkpoints(report, result);
	else
		page_line(&report->out, STYLE_PLAIN, "%s checkpoint %s of %s.",
			  json_get_boolean(report->params, "delete") ? "Deleted" : "Made", field_text(result, "label"),
			  field_text(result, "session"));
}

static void tell_rollback(Report *report, const Json *result)
{
	const char *session = field_text(result, "session");

	page_line(&report->out, STYLE_PLAIN, "Rolled %s back to checkpoint %s.", session, field_text(result, "label"));
	report_changes(&report->out, result);
	report_hint(report, "'%s rollback %s %s' brings back what it had", report->program, session,
		    field_text(result, "saved_as"));
}

static void tell_keep(Report *report, const Json *result)
{
	_cleanup_free_ char *others = join_names(result, "discarded");
	const char *session = field_text(result, "session");

	page_line(&report->out, STYLE_PLAIN, "Kept %s%s%s.", session, *others ? ", and discarded " : "", others);
	report_hint(report, "'%s publish %s' publishes it", report->program, session);
}

const Reporter fork_reporters[] = {
	{ OPERATION_FORK, .tell = tell_fork },	       { OPERATION_CHECKPOINT, .tell = tell_checkpoint },
	{ OPERATION_ROLLBACK, .tell = tell_rollback }, { OPERATION_COMPARE, .tell = report_diff, .paged = true },
	{ OPERATION_KEEP, .tell = tell_keep },	       { 0 },
};
