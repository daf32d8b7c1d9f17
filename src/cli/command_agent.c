/* Coding agents in sessions of their own. */
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"

static int start_or_list(Cli *cli)
{
	Invocation *invocation = &cli->invocation;

	if (!json_get(invocation->params, "profile") && !json_get(invocation->params, "session")) {
		_cleanup_json_ Json *given = TAKE(invocation->params, json_new(JSON_OBJECT));

		json_set(invocation->params, "environment", json_detach(given, "environment"));
		invocation->operation = catalog_get(OPERATION_PROFILES);
	}
	return cli_call(cli);
}

static void report_profiles(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("PROFILE", "FROM", "PROGRAM");

	JSON_FOREACH(profile, json_get(result, "profiles")) {
		bool installed = json_get_boolean(profile, "installed");

		table_add(&table, installed ? STYLE_GREEN : STYLE_PLAIN, "%s", field_text(profile, "name"));
		table_add(&table, STYLE_PLAIN, "%s",
			  json_get_boolean(profile, "built_in") ? "ephrun" : "your settings");
		table_add(&table, STYLE_PLAIN, "%s", installed ? field_text(profile, "path") : "not installed");
	}
	page_table(&report->out, &table);
	report_hint(report, "to start one:  %s agent PROFILE", report->program);
}

const Reporter agent_reporters[] = {
	{ OPERATION_AGENT, .tell = report_outcome, .perform = start_or_list },
	{ OPERATION_PROFILES, .tell = report_profiles },
	{ 0 },
};
