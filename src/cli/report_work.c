/* Tells of work on its way between sessions, head and the checkout, and of what to do with it next. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/report_parts.h"

#define INDENT "    "
/* A build can leave thousands of ignored files. */
#define SKIPPED_SHOWN_MAX 10

static Style style_of_change(const char *kind)
{
	if (text_equal(kind, "added"))
		return STYLE_GREEN;
	return text_equal(kind, "deleted") ? STYLE_RED : STYLE_YELLOW;
}

static size_t count_of(const Json *result, const char *key)
{
	return json_count(json_get(result, key));
}

static void list_changes(Page *page, const Json *changes)
{
	JSON_FOREACH(change, changes) {
		const char *kind = field_text(change, "kind");
		Style style = style_of_change(kind);

		page_add(page, style, INDENT "%-10s", kind);
		if (field_given(change, "from")) {
			page_path(page, style, field_text(change, "from"));
			page_add(page, style, " -> ");
		}
		page_path(page, style, field_text(change, "path"));
		if (text_equal(field_text(change, "type"), "directory"))
			page_add(page, style, "/");
		if (json_get_boolean(change, "host_runs"))
			page_add(page, STYLE_BOLD, "  (tools on the host run this file)");
		page_end_line(page);
	}
}

void report_changes(Page *page, const Json *result)
{
	list_changes(page, json_get(result, "changes"));
}

static void list_skipped(Page *page, const Json *result)
{
	size_t shown = 0;
	size_t hidden = 0;

	if (count_of(result, "skipped") > 0)
		page_line(page, STYLE_PLAIN, "Left out:");
	JSON_FOREACH(skipped, json_get(result, "skipped")) {
		const char *reason = field_text(skipped, "reason");
		const char *path = field_text(skipped, "path");

		if (text_equal(reason, "ignored") && shown++ >= SKIPPED_SHOWN_MAX) {
			hidden++;
			continue;
		}
		bool moved = text_equal(reason, "submodule_commit");
		page_add(page, STYLE_PLAIN, INDENT "%-9s ", moved ? "commit of" : reason);
		page_path(page, STYLE_PLAIN, *path ? path : ".");
		page_end_line(page);
	}
	if (hidden > 0)
		page_line(page, STYLE_PLAIN, INDENT "and %zu more ignored (--json lists them)", hidden);
}

/* False if there are none. */
static bool list_conflicts(Page *page, const Json *result)
{
	if (count_of(result, "conflicts") == 0)
		return false;
	page_line(page, STYLE_PLAIN, "Conflicts:");
	JSON_FOREACH(conflict, json_get(result, "conflicts"))
		page_line(page, STYLE_RED, INDENT "%s", field_text(conflict, "message"));
	return true;
}

static void hint_resolve_session(Report *report, const char *session)
{
	report_hint(report,
		    "edit each file in the session until it is right and has no markers, or take one side with '%s "
		    "update %s --take head|session PATH'",
		    report->program, session);
}

static void hint_resolve_checkout(Report *report)
{
	report_hint(report, "fix any marked lines, or take one side with '%s apply --take head|checkout PATH'",
		    report->program);
}

bool report_open_conflicts(Report *report, const Json *result)
{
	if (!list_conflicts(&report->out, result))
		return false;
	if (field_given(result, "session"))
		hint_resolve_session(report, field_text(result, "session"));
	else
		hint_resolve_checkout(report);
	return true;
}

static void tell_saved(Report *report, const Json *result)
{
	if (field_given(result, "saved"))
		page_line(&report->out, STYLE_PLAIN, "What was overwritten is saved in %s",
			  field_text(result, "saved"));
}

static void report_session_status(Report *report, const Json *result)
{
	const char *session = field_text(result, "session");
	int64_t base = json_get_integer(result, "base_revision");
	int64_t head = json_get_integer(result, "revision");
	Page *out = &report->out;

	page_add(out, STYLE_PLAIN, "Session %s, on revision %" PRId64, session, base);
	if (base != head)
		page_add(out, STYLE_PLAIN, " (head is %" PRId64 ")", head);
	page_end_line(out);
	page_line(out, STYLE_PLAIN, "%s", count_of(result, "changes") ? "Changes to publish:" : "Nothing to publish.");
	report_changes(out, result);
	list_skipped(out, result);
	if (list_conflicts(out, result))
		hint_resolve_session(report, session);
	report_overlaps(report, result);
}

void report_status(Report *report, const Json *result)
{
	Page *out = &report->out;

	if (field_given(result, "session")) {
		report_session_status(report, result);
		return;
	}
	page_line(out, STYLE_PLAIN, "Head is revision %" PRId64, json_get_integer(result, "revision"));
	if (count_of(result, "changes") > 0)
		page_line(out, STYLE_PLAIN, "Changes to apply:");
	else if (count_of(result, "conflicts") == 0)
		page_line(out, STYLE_PLAIN, "Nothing to apply: the checkout has all published work.");
	report_changes(out, result);
	list_skipped(out, result);
	if (list_conflicts(out, result))
		hint_resolve_checkout(report);
}

void report_apply(Report *report, const Json *result)
{
	size_t count = count_of(result, "changes");

	if (text_equal(field_text(report->params, "take"), "checkout"))
		page_line(&report->out, STYLE_PLAIN,
			  "Where they collided, head now has the checkout's version of the whole file.");
	if (count == 0 && count_of(result, "held") + count_of(result, "conflicts") > 0)
		page_line(&report->out, STYLE_PLAIN, "Nothing was written to the checkout.");
	else if (count == 0)
		page_line(&report->out, STYLE_PLAIN, "Nothing to apply: the checkout has all that head has.");
	else
		page_line(&report->out, STYLE_PLAIN, "%s %zu change%s to the checkout (revision %" PRId64 "):",
			  json_get_boolean(result, "dry_run") ? "Would apply" : "Applied", count, plural(count),
			  json_get_integer(result, "revision"));
	report_changes(&report->out, result);
	if (count_of(result, "held") > 0)
		page_line(&report->out, STYLE_PLAIN, "Held back:");
	list_changes(&report->out, json_get(result, "held"));
	tell_saved(report, result);
	report_open_conflicts(report, result);
}

void report_publish(Report *report, const Json *result)
{
	const char *session = field_text(result, "session");
	const char *fate = json_get_boolean(result, "closed") ? "closed" : "still open";
	const Json *applied = json_get(result, "applied");
	size_t count = count_of(result, "changes");
	size_t applied_count = count_of(applied, "changes");

	if (count == 0)
		page_line(&report->out, STYLE_PLAIN, "Nothing to publish from %s; the session is %s.", session, fate);
	else
		page_line(&report->out, STYLE_PLAIN, "Published %s as revision %" PRId64 "; the session is %s.",
			  session, json_get_integer(result, "revision"), fate);
	report_changes(&report->out, result);
	list_skipped(&report->out, result);
	if (json_get_integer(result, "remaining") > 0)
		page_line(&report->out, STYLE_PLAIN, "Changes that stay in the session: %" PRId64,
			  json_get_integer(result, "remaining"));
	report_check_passed(&report->out, json_get(result, "check"));

	if (field_given(result, "apply_error")) {
		report_failure(report, json_get(result, "apply_error"));
	} else if (applied && (applied_count != count || field_given(applied, "held"))) {
		/* Other sessions' work came along, or some stayed behind: the list above does not say what was written.
		 */
		report_apply(report, applied);
	} else if (field_given(result, "applied")) {
		page_line(&report->out, STYLE_PLAIN, "Applied %zu change%s to the checkout.", applied_count,
			  plural(applied_count));
		tell_saved(report, applied);
	} else if (count > 0 && json_get_boolean(result, "no_checkout")) {
		report_hint(report, "'%s export --format dir DEST' writes it out", report->program);
	} else if (count > 0) {
		report_hint(report, "'%s apply' writes it to the checkout", report->program);
	}
}

static void tell_update(Report *report, const Json *result)
{
	const char *session = field_text(result, "session");
	size_t count = count_of(result, "changes");

	if (json_get_boolean(report->params, "abort"))
		page_line(&report->out, STYLE_PLAIN,
			  "Took back the update of %s, which is on revision %" PRId64 " again.", session,
			  json_get_integer(result, "revision"));
	else if (count == 0)
		page_line(&report->out, STYLE_PLAIN, "Session %s is on revision %" PRId64 "; no file changed.", session,
			  json_get_integer(result, "revision"));
	else
		page_line(&report->out, STYLE_PLAIN, "Updated %s to revision %" PRId64 ":", session,
			  json_get_integer(result, "revision"));
	report_changes(&report->out, result);
	tell_saved(report, result);
	report_open_conflicts(report, result);
}

void report_update(Report *report, const Json *result)
{
	if (!field_given(result, "sessions"))
		tell_update(report, result);
	else if (count_of(result, "sessions") == 0)
		page_line(&report->out, STYLE_PLAIN, "No session is open.");
	JSON_FOREACH(session, json_get(result, "sessions")) {
		if (field_given(session, "error"))
			report_failure(report, json_get(session, "error"));
		else
			tell_update(report, session);
	}
}

void report_sync(Report *report, const Json *result)
{
	size_t count = count_of(result, "changes");
	int64_t head = json_get_integer(result, "revision");

	if (count == 0)
		page_line(&report->out, STYLE_PLAIN, "Head is revision %" PRId64 "; no edits to take in.", head);
	else
		page_line(&report->out, STYLE_PLAIN, "Took %zu change%s into head (revision %" PRId64 "):", count,
			  plural(count), head);
	report_changes(&report->out, result);
	if (list_conflicts(&report->out, result))
		hint_resolve_checkout(report);
}

static void tell_kept(Report *report, const Json *result)
{
	const char *session = field_text(result, "session");
	uint64_t count = (uint64_t)json_get_integer(result, "change_count");

	if (count > 0)
		report_note(report, "kept session %s, with %" PRIu64 " change%s", session, count, plural(count));
	else
		report_note(report, "kept session %s", session);
	if (field_given(result, "publish_error"))
		return;
	if (count == 0 && field_given(result, "change_count")) {
		report_hint(report, "it has new commits: %s run -s %s -- git log --all", report->program, session);
	} else {
		report_hint(report, "to review it:   %s diff %s", report->program, session);
		report_hint(report, "to publish it:  %s publish %s --apply", report->program, session);
	}
	if (field_given(result, "agent"))
		report_hint(report, "to go on in it: %s agent %s -s %s", report->program, field_text(result, "agent"),
			    session);
	report_hint(report, "to discard it:  %s discard %s", report->program, session);
}

static void tell_published(Report *report, const Json *published)
{
	size_t count = count_of(published, "changes");

	if (count == 0)
		report_note(report, "nothing to publish");
	else if (json_get_boolean(published, "no_checkout"))
		report_note(report, "published %zu change%s as revision %" PRId64, count, plural(count),
			    json_get_integer(published, "revision"));
	else if (field_given(published, "applied"))
		report_note(report, "published %zu change%s as revision %" PRId64 ", and updated the checkout", count,
			    plural(count), json_get_integer(published, "revision"));
	else
		report_note(report, "published %zu change%s as revision %" PRId64 "; '%s apply' updates the checkout",
			    count, plural(count), json_get_integer(published, "revision"), report->program);
}

void report_outcome(Report *report, const Json *result)
{
	const char *outcome = field_text(result, "outcome");

	if (json_get_boolean(report->params, "detach")) {
		page_line(&report->out, STYLE_PLAIN, "%s", field_text(result, "id"));
		return;
	}
	if (text_equal(field_text(result, "state"), "running")) {
		if (report->notes.terminal)
			page_end_line(&report->notes);
		report_note(report, "detached from %s, which goes on", field_text(result, "id"));
		report_hint(report, "to return to it:  %s attach %s", report->program, field_text(result, "id"));
	}
	report_blocked(report, result);
	if (json_get_boolean(result, "timed_out"))
		report_note(report, "the command ran out of time");
	if (text_equal(outcome, "kept") || (text_equal(outcome, "open") && field_given(result, "agent")))
		tell_kept(report, result);
	else if (text_equal(outcome, "published"))
		tell_published(report, json_get(result, "published"));
	if (field_given(result, "publish_error"))
		report_failure(report, json_get(result, "publish_error"));
}
