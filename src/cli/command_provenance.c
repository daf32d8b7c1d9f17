/* `blame`, `show` and `undo`, for people. */
#include <inttypes.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"

static ShortText format_time(const Json *object)
{
	time_t seconds = (time_t)(json_get_integer(object, "time_ms") / SECOND_MS);
	ShortText text = { "" };
	struct tm local;

	if (!field_given(object, "time_ms") || !localtime_r(&seconds, &local) ||
	    strftime(text.text, sizeof(text.text), "%Y-%m-%d %H:%M", &local) == 0)
		return (ShortText){ "" };
	return text;
}

static const char *author_of(const Json *object)
{
	if (field_given(object, "session"))
		return field_text(object, "session");
	return text_equal(field_text(object, "kind"), "expired") ? "(expired)" : "(checkout)";
}

static int count_digits(int64_t number)
{
	int digits = 1;

	while ((number /= 10) > 0)
		digits++;
	return digits;
}

static void tell_blame(Report *report, const Json *result)
{
	const Json *ranges = json_get(result, "ranges");
	const Json *content = json_get(result, "content");
	int revision_width = count_digits(json_get_integer(result, "revision"));
	int number_width = count_digits(json_get_integer(json_at(ranges, json_count(ranges) - 1), "end"));
	int author_width = 0;
	size_t at = 0;

	JSON_FOREACH(range, ranges)
		author_width = MAX(author_width, (int)strlen(author_of(range)));
	JSON_FOREACH(range, content && content->type == JSON_STRING ? ranges : NULL) {
		ShortText time = format_time(range);

		for (int64_t line = json_get_integer(range, "start");
		     line <= json_get_integer(range, "end") && at < content->length; line++) {
			const char *end = memchr(content->string + at, '\n', content->length - at);
			size_t length = end ? (size_t)(end - content->string) - at : content->length - at;

			page_add(&report->out, STYLE_YELLOW, "%*" PRId64, revision_width,
				 json_get_integer(range, "revision"));
			page_add(&report->out, STYLE_CYAN, " %-*s", author_width, author_of(range));
			page_add(&report->out, STYLE_PLAIN, " %16s %*" PRId64 ") ", time.text, number_width, line);
			page_content(&report->out, STYLE_PLAIN, content->string + at, length);
			page_end_line(&report->out);
			at += length + 1;
		}
	}
}

static int perform_blame(Cli *cli)
{
	json_set_boolean(cli->invocation.params, "with_content", !cli->invocation.json);
	return cli_call(cli);
}

static void tell_command(Page *page, const Json *command)
{
	_cleanup_(buffer_clear) Buffer words = { 0 };

	JSON_FOREACH(word, json_get(command, "argv")) {
		buffer_append_char(&words, ' ');
		text_append_shell_word(&words, word->string);
	}
	page_add(page, STYLE_PLAIN, "Ran:    %.1000s", buffer_text(&words));
	if (json_get_integer(command, "exit_code") != 0)
		page_add(page, STYLE_RED, "  (status %" PRId64 ")", json_get_integer(command, "exit_code"));
	page_end_line(page);
}

static void tell_message(Page *page, const char *message)
{
	if (*message)
		page_end_line(page);
	for (size_t length; *message; message += length + (message[length] == '\n')) {
		length = strcspn(message, "\n");
		page_line(page, STYLE_PLAIN, "    %.*s", (int)length, message);
	}
}

static void tell_show(Report *report, const Json *result)
{
	const Json *check = json_get(result, "check");
	size_t not_kept = json_count(json_get(result, "not_kept"));
	Page *page = &report->out;

	page_line(page, STYLE_YELLOW, "Revision %" PRId64 ", a %s", json_get_integer(result, "revision"),
		  field_text(result, "kind"));
	page_line(page, STYLE_PLAIN, "By:      %s", author_of(result));
	page_line(page, STYLE_PLAIN, "Date:    %s", format_time(result).text);
	JSON_FOREACH(command, json_get(result, "commands"))
		tell_command(page, command);
	JSON_FOREACH(command, json_get(check, "commands"))
		page_line(page, STYLE_PLAIN, "Check:   %s", command->string);
	report_check_passed(page, check);
	tell_message(page, field_text(result, "message"));
	if (*field_text(result, "patch"))
		page_end_line(page);
	report_diff(report, result);
	if (not_kept > 0)
		report_note(report, "it also changed %s%s, whose content was not kept",
			    field_text(json_at(json_get(result, "not_kept"), 0), "path"),
			    not_kept > 1 ? " and more (--json lists them)" : "");
}

static void tell_undo(Report *report, const Json *result)
{
	int64_t undone = json_get_integer(result, "undone");
	const char *session = field_text(result, "session");

	if (*session) {
		page_line(&report->out, STYLE_PLAIN, "The session %s holds the undo of revision %" PRId64 ".", session,
			  undone);
		report_hint(report, "'%s update %s' merges head into it, and '%s publish %s' publishes it",
			    report->program, session, report->program, session);
	} else if (!field_given(result, "revision")) {
		page_line(&report->out, STYLE_PLAIN,
			  "Nothing to undo: head no longer has what revision %" PRId64 " did.", undone);
	} else {
		page_line(&report->out, STYLE_PLAIN, "Undid revision %" PRId64 " as revision %" PRId64 ".", undone,
			  json_get_integer(result, "revision"));
		report_changes(&report->out, result);
		report_check_passed(&report->out, json_get(result, "check"));
		if (field_given(result, "applied"))
			report_apply(report, json_get(result, "applied"));
		else if (!json_get_boolean(result, "no_checkout"))
			report_hint(report, "'%s apply' writes it to the checkout", report->program);
	}
}

const Reporter provenance_reporters[] = {
	{ OPERATION_BLAME, .tell = tell_blame, .paged = true, .perform = perform_blame },
	{ OPERATION_SHOW, .tell = tell_show, .paged = true },
	{ OPERATION_UNDO, .tell = tell_undo },
	{ 0 },
};
