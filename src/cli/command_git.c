/* Git, run inside a session. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/report_parts.h"

static void tell_head(Report *report, const char *lead, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "%s %s, %s%.12s", lead, json_get_string(result, "branch") ?: "no branch",
		  field_given(result, "commit") ? "at " : "with no commit", field_text(result, "commit"));
}

static void tell_omitted(Report *report, const Json *result)
{
	if (json_get_integer(result, "omitted") > 0)
		report_note(report, "and %" PRId64 " more", json_get_integer(result, "omitted"));
}

static void tell_repository(Report *report, const Json *result)
{
	page_path(&report->out, STYLE_PLAIN, field_text(result, "path"));
	tell_head(report, " is on", result);
}

static void tell_status(Report *report, const Json *result)
{
	tell_head(report, "On", result);
	if (field_given(result, "upstream"))
		page_line(&report->out, STYLE_PLAIN, "%" PRId64 " ahead of %s, %" PRId64 " behind",
			  json_get_integer(result, "ahead"), field_text(result, "upstream"),
			  json_get_integer(result, "behind"));
	JSON_FOREACH(file, json_get(result, "files")) {
		page_add(&report->out, json_get_boolean(file, "staged") ? STYLE_GREEN : STYLE_RED, "%s%s ",
			 field_text(file, "index"), field_text(file, "worktree"));
		if (field_given(file, "from")) {
			page_path(&report->out, STYLE_PLAIN, field_text(file, "from"));
			page_add(&report->out, STYLE_PLAIN, " -> ");
		}
		page_path(&report->out, STYLE_PLAIN, field_text(file, "path"));
		page_end_line(&report->out);
	}
	tell_omitted(report, result);
}

static void tell_branches(Report *report, const Json *result)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	json_get_strings(result, "branches", &names);
	ARRAY_FOREACH(name, &names) {
		bool current = text_equal(*name, json_get_string(result, "branch"));

		page_line(&report->out, current ? STYLE_GREEN : STYLE_PLAIN, "%c %s", current ? '*' : ' ', *name);
	}
	tell_omitted(report, result);
}

static void tell_commit(Report *report, const Json *result)
{
	tell_head(report, "Committed on", result);
}

static void tell_pull(Report *report, const Json *result)
{
	tell_head(report, json_get_boolean(result, "updated") ? "Pulled into" : "Nothing new for", result);
}

static void tell_push(Report *report, const Json *result)
{
	_cleanup_free_ char *said = xstrdup(field_text(result, "remote_said"));

	page_line(&report->out, STYLE_PLAIN, "%s %s to %s",
		  text_equal(field_text(result, "outcome"), "up_to_date") ? "Nothing to push from" : "Pushed",
		  field_text(result, "branch"), field_text(result, "remote"));
	for (char *rest = said, *line; (line = strsep(&rest, "\n")) && *line;)
		page_line(&report->notes, STYLE_PLAIN, "remote: %s", line);
}

const Reporter git_reporters[] = {
	{ OPERATION_GIT_CLONE, .tell = tell_repository }, { OPERATION_GIT_INIT, .tell = tell_repository },
	{ OPERATION_GIT_STATUS, .tell = tell_status },	  { OPERATION_GIT_BRANCH, .tell = tell_branches },
	{ OPERATION_GIT_COMMIT, .tell = tell_commit },	  { OPERATION_GIT_PULL, .tell = tell_pull },
	{ OPERATION_GIT_PUSH, .tell = tell_push },	  { 0 },
};
