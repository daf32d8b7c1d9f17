/* Tells the answers of `ephrun serve` and `ephrun console`. */
#include <inttypes.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"

static void tell_serve(Report *report, const Json *result)
{
	if (json_get_boolean(result, "serving")) {
		page_line(&report->out, STYLE_PLAIN, "%s", field_text(result, "url"));
		if (json_get_boolean(result, "public"))
			report_note(report, "other machines can reach it; it listens on port %" PRId64 " of %s",
				    json_get_integer(result, "port"), field_text(result, "address"));
		if (!json_get_boolean(report->params, "status") && report->notes.terminal)
			report_hint(report, "'%s token create NAME' makes a token for it", report->program);
	} else if (field_given(result, "problem")) {
		report_note(report, "not serving, and trying again: %s", field_text(result, "problem"));
	} else if (json_get_boolean(report->params, "status")) {
		report_note(report, "not serving");
	}
}

static void tell_console(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "%s", field_text(result, "url"));
	if (report->notes.terminal)
		report_note(report, "whoever has this URL can act as you for %s; '%s token rm %s' ends that",
			    format_duration(json_get_integer(result, "expires_ms") - report->now_ms + MINUTE_MS).text,
			    report->program, field_text(result, "token_id"));
}

/* Neither acts on a sandbox, so neither gets the directory unasked. */
static int call_from_here(Cli *cli)
{
	_cleanup_free_ char *directory = getcwd(NULL, 0);

	if (directory)
		json_set_string(cli->invocation.params, "directory", directory);
	return cli_call(cli);
}

const Reporter serve_reporters[] = {
	{ OPERATION_SERVE, .tell = tell_serve, .perform = call_from_here },
	{ OPERATION_CONSOLE, .tell = tell_console, .perform = call_from_here },
	{ 0 },
};
