/* Warnings and progress. A failure to write them is let pass, since there is nowhere left to report it. */
#include "src/cli/console.h"

#include <inttypes.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"
#include "src/cli/standard.h"
#include "src/cli/terminal.h"

#define ERASE_LINE "\r\033[K"
#define BLOCKED_SHOWN_MAX 8
#define REDRAW_INTERVAL_MS 100
#define FIRST_PLAIN_LINE_MS (2 * SECOND_MS)
#define PLAIN_LINE_INTERVAL_MS (10 * SECOND_MS)

void console_clear(Console *console)
{
	strlist_clear(&console->warned);
	strlist_clear(&console->blocked);
}

Page console_page(const Console *console, int fd)
{
	const char *no_color = getenv("NO_COLOR");
	bool terminal = isatty(fd);
	bool unasked = terminal && console->color == COLOR_AUTO && !(no_color && *no_color) && terminal_is_capable(fd);

	return (Page){ .color = console->color == COLOR_ALWAYS || unasked, .terminal = terminal };
}

void console_end_progress(Console *console)
{
	if (TAKE(console->progress_shown, false))
		standard_write_all(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
}

static bool stderr_is_raw(void)
{
	struct termios modes;

	return tcgetattr(STDERR_FILENO, &modes) == 0 && !(modes.c_oflag & OPOST);
}

static void show_line(Console *console, Page *page)
{
	buffer_append_text(&page->text, stderr_is_raw() ? "\r\n" : "\n");
	console_end_progress(console);
	standard_write_all(STDERR_FILENO, page->text.data, page->text.size);
}

static void warn(Console *console, const char *message)
{
	if (console->json || !message || strlist_contains(&console->warned, message))
		return;
	strlist_add(&console->warned, message);

	_cleanup_(page_clear) Page page = console_page(console, STDERR_FILENO);
	page_add(&page, STYLE_PLAIN, "ephrun: ");
	page_add(&page, STYLE_YELLOW, "warning:");
	page_add(&page, STYLE_PLAIN, " %s", message);
	show_line(console, &page);
}

static void show_blocked(Console *console, const Json *item)
{
	const char *message = json_get_string(item, "message");
	const char *hint = json_get_string(item, "hint");

	if (console->json || console->screen_is_taken || console->blocked.count == BLOCKED_SHOWN_MAX || !message ||
	    !hint || strlist_contains(&console->blocked, message))
		return;
	strlist_add(&console->blocked, message);

	_cleanup_(page_clear) Page page = console_page(console, STDERR_FILENO);
	page_add(&page, STYLE_PLAIN, "ephrun: blocked %s; to allow it now: ", message);
	page_add(&page, STYLE_YELLOW, "%s", hint);
	show_line(console, &page);
}

void console_warnings(Console *console, const Json *result)
{
	JSON_FOREACH(warning, json_get(result, "warnings"))
		if (warning->type == JSON_STRING)
			warn(console, warning->string);
	JSON_FOREACH(member, result)
		if (member->type == JSON_OBJECT)
			console_warnings(console, member);
}

static void describe_progress(Page *page, const Json *progress)
{
	const char *message = json_get_string(progress, "message");
	uint64_t done = (uint64_t)json_get_integer(progress, "done");
	uint64_t total = (uint64_t)json_get_integer(progress, "total");

	page_add(page, STYLE_PLAIN, "ephrun: %s", message ? message : "working");
	if (total > 0)
		page_add(page, STYLE_PLAIN, ": %d%% (%s of %s)", (int)(100 * (double)MIN(done, total) / (double)total),
			 format_size(done).text, format_size(total).text);
	else if (done > 0)
		page_add(page, STYLE_PLAIN, ": %s", format_size(done).text);
}

/* A line that wraps could not be erased. No character takes more columns than bytes. */
static void clip_to_screen(Buffer *line)
{
	size_t columns = terminal_size(STDERR_FILENO).ws_col;

	if (columns == 0 || line->size < columns)
		return;
	buffer_truncate(line, utf8_cut_before(line->data, columns - 1));
}

static void show_progress(Console *console, const Json *progress)
{
	_cleanup_(page_clear) Page page = { 0 };
	int64_t now = monotonic_ms();

	if (now < console->next_progress_ms)
		return;
	describe_progress(&page, progress);
	if (terminal_is_capable(STDERR_FILENO)) {
		console->next_progress_ms = now + REDRAW_INTERVAL_MS;
		if (!terminal_in_foreground(STDERR_FILENO))
			return;
		clip_to_screen(&page.text);
		_cleanup_free_ char *line = xasprintf(ERASE_LINE "%s", page.text.data);
		standard_write_all(STDERR_FILENO, line, strlen(line));
		console->progress_shown = true;
	} else if (console->next_progress_ms == 0) {
		console->next_progress_ms = now + FIRST_PLAIN_LINE_MS;
	} else if (!console->json) {
		console->next_progress_ms = now + PLAIN_LINE_INTERVAL_MS;
		page_end_line(&page);
		standard_write_all(STDERR_FILENO, page.text.data, page.text.size);
	}
}

void console_notify(void *console, const char *method, const Json *params)
{
	if (text_equal(method, NOTIFICATION_PROGRESS))
		show_progress(console, params);
	else if (text_equal(method, NOTIFICATION_WARNING))
		warn(console, json_get_string(params, "message"));
	else if (text_equal(method, NOTIFICATION_BLOCKED))
		JSON_FOREACH(item, json_get(params, "blocked"))
			show_blocked(console, item);
}
