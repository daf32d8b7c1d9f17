/* `export`, for people. */
#include <inttypes.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"

static void tell_export(Report *report, const Json *result)
{
	const Json *commits = json_get(result, "commits");
	int64_t written = json_get_integer(result, "files_written");
	int64_t deleted = json_get_integer(result, "files_deleted");

	if (json_get_boolean(report->params, "relayed"))
		return;
	if (!field_given(result, "branch")) {
		page_line(&report->out, STYLE_PLAIN, "Exported %" PRId64 " file%s and %" PRId64 " deletion%s to %s.",
			  written, plural((uint64_t)written), deleted, plural((uint64_t)deleted),
			  field_text(result, "dest"));
		return;
	}
	page_line(&report->out, STYLE_PLAIN,
		  "%s the branch %s, with %zu commit%s%s%.10s:", field_given(result, "former") ? "Updated" : "Made",
		  field_text(result, "branch"), json_count(commits), plural(json_count(commits)),
		  field_given(result, "base") ? " on " : "", field_text(result, "base"));
	JSON_FOREACH(commit, commits) {
		page_add(&report->out, STYLE_YELLOW, "  %.10s", field_text(commit, "commit"));
		page_line(&report->out, STYLE_PLAIN, " %s", field_text(commit, "subject"));
	}
}

static int copy_to_stdout(Cli *cli, int fd)
{
	_cleanup_(buffer_clear) Buffer block = { 0 };
	Error error;

	for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(&block, MIB), MIB))) != 0;)
		if (got < 0 || write_all(STDOUT_FILENO, block.data, (size_t)got) < 0) {
			error_errno(&error, "cannot write the export to stdout");
			return cli_print_error(cli, &error);
		}
	return 0;
}

/* The supervisor writes a file, so stdout gets nothing unless the export is whole. */
static int relay(Cli *cli, const char *format)
{
	const char *temporary = getenv("TMPDIR");
	_cleanup_free_ char *directory =
		path_join(temporary && *temporary == '/' ? temporary : "/tmp", "ephrun-export-XXXXXX");
	Error error;

	if (!format || text_equal(format, "dir") || cli->invocation.json || isatty(STDOUT_FILENO)) {
		error_set(&error, ERROR_USAGE,
			  "only a tar or a patch can go to stdout, without --json, and not to a terminal");
		error_hint(&error, "give a path, or a pipe; '%s diff' shows a patch", cli->program);
		return cli_print_error(cli, &error);
	}
	if (!mkdtemp(directory)) {
		error_errno(&error, "cannot make %s", directory);
		return cli_print_error(cli, &error);
	}
	_cleanup_free_ char *path = path_join(directory, "export");
	json_set_string(cli->invocation.params, "dest", path);
	json_set_boolean(cli->invocation.params, "relayed", true);
	int status = cli_call(cli);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	remove_tree(AT_FDCWD, directory);
	return status == 0 ? copy_to_stdout(cli, fd) : status;
}

static int perform_export(Cli *cli)
{
	Json *params = cli->invocation.params;
	const char *format = json_get_string(params, "format");

	/* With --format, one word alone is DEST. */
	if (format && !json_get(params, "dest") && json_get(params, "session")) {
		_cleanup_json_ Json *word = json_detach(params, "session");

		json_set_string(params, "dest", word->string);
	}
	return text_equal(json_get_string(params, "dest"), "-") ? relay(cli, format) : cli_call(cli);
}

const Reporter export_reporters[] = {
	{ OPERATION_EXPORT, .tell = tell_export, .perform = perform_export },
	{ 0 },
};
