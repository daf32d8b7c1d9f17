/* `ephrun top`: a table of what each session uses, redrawn on a terminal. */
#include <inttypes.h>
#include <unistd.h>

#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"
#include "src/cli/terminal.h"
#include "src/client/call.h"

#define ROWS_UNKNOWN 24
/* Each frame leaves the terminal's modes as they were, so any signal may end the program. */
#define FRAME_START "\033[H\033[J\033[?7l"
#define FRAME_END "\033[?7h"

static void add_table(Page *page, const Json *sessions, size_t rows_max)
{
	static const char *const sizes[] = { "memory_bytes", "read_bytes", "write_bytes", "disk_bytes" };
	_cleanup_(table_clear) Table table =
		TABLE("NAME", "STATE", "PROCS", "CPU", "TIME", "MEMORY", "READ", "WRITTEN", "DISK", "COMMAND");
	size_t rows = MIN(json_count(sessions), rows_max);

	for (size_t row = 0; row < rows; row++) {
		const Json *session = json_at(sessions, row);
		const char *state = field_text(session, "state");

		table_add(&table, STYLE_PLAIN, "%s", field_text(session, "name"));
		table_add(&table, text_equal(state, "running") ? STYLE_GREEN : STYLE_PLAIN, "%s", state);
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(session, "processes"));
		table_add(&table, STYLE_PLAIN, "%" PRId64 "%%", json_get_integer(session, "cpu_percent"));
		table_add(&table, STYLE_PLAIN, "%.1fs", (double)json_get_integer(session, "cpu_ms") / 1000);
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			table_add(&table, STYLE_PLAIN, "%s",
				  format_size((uint64_t)json_get_integer(session, sizes[i])).text);
		table_add(&table, STYLE_PLAIN, "%s",
			  field_given(session, "command_line") ? field_text(session, "command_line") : "-");
	}
	page_table(page, &table);
}

static void tell_top(Report *report, const Json *result)
{
	const Json *sessions = json_get(result, "sessions");

	if (json_count(sessions) > 0)
		add_table(&report->out, sessions, SIZE_MAX);
	else
		report_note(report, "no open sessions");
}

static int draw(const Cli *cli, const Json *sessions)
{
	_cleanup_(page_clear) Page page = console_page(&cli->console, STDOUT_FILENO);
	size_t height = terminal_size(STDOUT_FILENO).ws_row;
	size_t count = json_count(sessions);

	height = height > 0 ? height : ROWS_UNKNOWN;
	buffer_append_text(&page.text, FRAME_START);
	page_line(&page, STYLE_PLAIN, "%zu open session%s. Ctrl-C ends this.", count, plural(count));
	/* That line, the heading and the cursor take three. */
	add_table(&page, sessions, MAX(height, 4) - 3);
	buffer_append_text(&page.text, FRAME_END);
	return cli_print_text(cli, &page.text, 0);
}

static int top(Cli *cli)
{
	const Invocation *invocation = &cli->invocation;

	if (invocation->json || json_get_boolean(invocation->params, "once") || !terminal_is_capable(STDOUT_FILENO))
		return cli_call(cli);
	for (;; sleep(1)) {
		_cleanup_(call_clear) Call call =
			CALL_INIT(.instance = &cli->instance, .operation = invocation->operation,
				  .params = invocation->params);

		call_begin(&call, -1);
		call_finish(&call);
		int status = call.result ? draw(cli, json_get(call.result, "sessions"))
					 : cli_print_failure(cli, call.failure);
		if (status != 0)
			return status;
	}
}

const Reporter usage_reporters[] = {
	{ OPERATION_TOP, .tell = tell_top, .perform = top },
	{ 0 },
};
