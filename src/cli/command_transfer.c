/* Tells the answer of `ephrun file url`. */
#include "src/cli/report_parts.h"

static void tell_url(Report *report, const Json *result)
{
	const char *url = json_get_string(result, "url");

	if (json_get_boolean(result, "revoked"))
		report_note(report, "all URLs of files are revoked");
	else if (!url)
		report_note(report, "the URL was given to the first call with this idempotency key, and is not kept");
	else
		page_line(&report->out, STYLE_PLAIN, "%s", url);
	if (url && !json_get_boolean(result, "public") && !json_get_boolean(result, "encrypted"))
		report_note(report, "it works on this machine alone, for any user who has it, and is not encrypted");
}

const Reporter transfer_reporters[] = {
	{ OPERATION_FILE_URL, .tell = tell_url },
	{ 0 },
};
