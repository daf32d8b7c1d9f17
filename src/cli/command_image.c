/* Images, and the sessions that run on them. */
#include <inttypes.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/feeder.h"
#include "src/cli/report_parts.h"

#define SHORT_ID_DIGITS 12

static int call_with_place(Cli *cli)
{
	Error error;

	return cli_add_place(cli->invocation.params, &error) < 0 ? cli_print_error(cli, &error) : cli_call(cli);
}

/* The supervisor cannot open what only this process has, such as its standard input or the pipe of <(...). */
static int import(Cli *cli)
{
	_cleanup_(feeder_clear) Feeder feeder = { 0 };
	Json *params = cli->invocation.params;
	const char *source = json_get_string(params, "source");
	bool is_input = text_equal(source, "-") || text_equal(source, "/dev/stdin");
	Error error;

	if (!is_input && !text_after(source, "/dev/fd/") && !text_after(source, "/proc/self/"))
		return call_with_place(cli);
	_cleanup_close_ int fd =
		is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(source, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		error_errno(&error, "cannot open %s", source);
	else if (isatty(fd))
		error_set(&error, ERROR_USAGE, "an archive cannot come from a terminal");
	else if (feeder_start(&feeder, fd, &error) == 0) {
		json_set_string(params, "shown_as", "stdin");
		json_set_string(params, "source", feeder.path);
		return call_with_place(cli);
	}
	return cli_print_error(cli, &error);
}

static void tell_added(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "Added the image %s (%.*s, %s).", field_text(result, "name"),
		  SHORT_ID_DIGITS, field_text(result, "id"),
		  format_size((uint64_t)json_get_integer(result, "bytes")).text);
}

static void tell_images(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("NAME", "ID", "SIZE", "AGE", "SESSIONS", "SOURCE");

	JSON_FOREACH(image, json_get(result, "images")) {
		table_add(&table, STYLE_PLAIN, "%s", field_given(image, "name") ? field_text(image, "name") : "-");
		table_add(&table, STYLE_YELLOW, "%.*s", SHORT_ID_DIGITS, field_text(image, "id"));
		table_add(&table, STYLE_PLAIN, "%s", format_size((uint64_t)json_get_integer(image, "bytes")).text);
		table_add(&table, STYLE_PLAIN, "%s",
			  format_duration(MAX(report->now_ms - json_get_integer(image, "created_ms"), 0)).text);
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(image, "holders"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(image, "source"));
	}
	if (table.count > table.columns) {
		page_table(&report->out, &table);
		return;
	}
	report_note(report, "no images");
	report_hint(report, "add one with 'ephrun image pull debian:12' or 'ephrun image import FILE'");
}

static void tell_removed(Report *report, const Json *result)
{
	JSON_FOREACH(image, json_get(result, "images")) {
		const char *name = field_text(image, field_given(image, "name") ? "name" : "id");
		uint64_t holders = (uint64_t)json_get_integer(image, "holders");

		page_line(&report->out, STYLE_PLAIN, "Removed the image %s.", name);
		if (holders > 0)
			report_note(report, "the files of %s stay for %" PRIu64 " session%s, open or restorable", name,
				    holders, plural(holders));
	}
}

const Reporter image_reporters[] = {
	{ OPERATION_IMAGE_IMPORT, .tell = tell_added, .perform = import },
	{ OPERATION_IMAGE_PULL, .tell = tell_added, .perform = call_with_place },
	{ OPERATION_IMAGE_COMMIT, .tell = tell_added },
	{ OPERATION_IMAGE_LS, .tell = tell_images },
	{ OPERATION_IMAGE_RM, .tell = tell_removed },
	{ 0 },
};
