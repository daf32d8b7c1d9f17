/* Tokens for the HTTP API. */
#include "src/base/text.h"
#include "src/cli/report_parts.h"

static char *list_groups(const Json *token)
{
	_cleanup_(strlist_clear) StringList groups = { 0 };

	json_get_strings(token, "groups", &groups);
	return strlist_join(&groups, ",");
}

/* Stdout has the token alone, for $(...). */
static void tell_created(Report *report, const Json *result)
{
	const char *name = field_text(result, "name");
	const char *tenant = json_get_string(result, "tenant");
	_cleanup_free_ char *groups = list_groups(result);

	if (!json_get_string(result, "token")) {
		report_note(report, "an earlier call made the token %s, and only that call was shown it", name);
		report_hint(report, "if it was lost, run 'ephrun token rm %s' and make another", name);
		return;
	}
	page_line(&report->out, STYLE_PLAIN, "%s", field_text(result, "token"));
	report_note(report, "made the token %s (%s) for %s%s; keep it now, as it is not shown again", name, groups,
		    tenant ? "the tenant " : "all of your sandboxes", tenant ? tenant : "");
}

static void tell_tokens(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("ID", "NAME", "GROUPS", "TENANT", "AGE", "EXPIRES");

	JSON_FOREACH(token, json_get(result, "tokens")) {
		_cleanup_free_ char *groups = list_groups(token);
		int64_t expires_ms = json_get_integer(token, "expires_ms");

		table_add(&table, STYLE_PLAIN, "%s", field_text(token, "id"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(token, "name"));
		table_add(&table, STYLE_PLAIN, "%s", groups);
		table_add(&table, STYLE_PLAIN, "%s", json_get(token, "tenant") ? field_text(token, "tenant") : "-");
		table_add(&table, STYLE_PLAIN, "%s",
			  format_duration(MAX(report->now_ms - json_get_integer(token, "created_ms"), 0)).text);
		if (expires_ms)
			table_add(&table, STYLE_PLAIN, "in %s",
				  format_duration(MAX(expires_ms - report->now_ms, 0)).text);
		else
			table_add(&table, STYLE_PLAIN, "never");
	}
	if (table.count > table.columns) {
		page_table(&report->out, &table);
		return;
	}
	report_note(report, "no tokens");
	report_hint(report, "make one with 'ephrun token create NAME'");
}

static void tell_revoked(Report *report, const Json *result)
{
	JSON_FOREACH(token, json_get(result, "tokens"))
		page_line(&report->out, STYLE_PLAIN, "Revoked %s (%s).", field_text(token, "name"),
			  field_text(token, "id"));
}

const Reporter token_reporters[] = {
	{ OPERATION_TOKEN_CREATE, .tell = tell_created },
	{ OPERATION_TOKEN_LS, .tell = tell_tokens },
	{ OPERATION_TOKEN_RM, .tell = tell_revoked },
	{ 0 },
};
