/* `mission shell` and `mission export`, which act in the mission's sandbox wherever they are typed. */
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"
#include "src/client/call.h"

static int call_in_its_sandbox(Cli *cli)
{
	Json *params = cli->invocation.params;
	_cleanup_json_ Json *question = json_new(JSON_OBJECT);
	_cleanup_(call_clear) Call call =
		CALL_INIT(.instance = &cli->instance, .operation = catalog_get(OPERATION_MISSION_SHOW),
			  .params = question);

	json_set_string(question, "mission_id", json_get_string(params, "mission_id"));
	call_begin(&call, -1);
	call_finish(&call);
	if (!call.result)
		return cli_print_failure(cli, call.failure);
	json_set_string(params, "sandbox_id", json_get_string(json_get(call.result, "mission"), "sandbox_id"));
	call_clear(&call);
	call = CALL_INIT();
	return cli_call(cli);
}

static void report_export(Report *report, const Json *result)
{
	_cleanup_(buffer_clear) Buffer tree = { 0 };

	page_line(&report->out, STYLE_PLAIN, "wrote %s and %s", field_text(result, "dest"),
		  field_text(result, "nspawn_file"));
	text_append_shell_word(&tree, field_text(result, "dest"));
	report_hint(report, "to run it:  sudo systemd-nspawn --settings=trusted -D %s", buffer_text(&tree));
}

const Reporter directory_reporters[] = {
	{ OPERATION_MISSION_SHELL, .tell = report_outcome, .perform = call_in_its_sandbox },
	{ OPERATION_MISSION_EXPORT, .tell = report_export, .perform = call_in_its_sandbox },
	{ 0 },
};
