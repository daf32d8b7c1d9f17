/* Escaping, colour and columns. */
#include "src/cli/page.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/base/text.h"

#define COLUMN_GAP 2

static const char *const style_codes[] = {
	[STYLE_BOLD] = "\033[1m",    [STYLE_RED] = "\033[31m",	[STYLE_GREEN] = "\033[32m",
	[STYLE_YELLOW] = "\033[33m", [STYLE_CYAN] = "\033[36m",
};

void page_clear(Page *page)
{
	buffer_clear(&page->text);
}

static void begin_style(Page *page, Style style)
{
	if (page->color && style != STYLE_PLAIN)
		buffer_append_text(&page->text, style_codes[style]);
}

static void end_style(Page *page, Style style)
{
	if (page->color && style != STYLE_PLAIN)
		buffer_append_text(&page->text, "\033[m");
}

static _printf_(1, 0) char *format_escaped(const char *format, va_list arguments)
{
	Buffer escaped = { 0 };
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	text_append_escaped(&escaped, text);
	free(text);
	return buffer_take(&escaped);
}

static void add_styled(Page *page, Style style, const char *escaped)
{
	begin_style(page, style);
	buffer_append_text(&page->text, escaped);
	end_style(page, style);
}

void page_add(Page *page, Style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	_cleanup_free_ char *text = format_escaped(format, arguments);
	va_end(arguments);
	add_styled(page, style, text);
}

void page_line(Page *page, Style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	_cleanup_free_ char *text = format_escaped(format, arguments);
	va_end(arguments);
	add_styled(page, style, text);
	page_end_line(page);
}

void page_end_line(Page *page)
{
	buffer_append_char(&page->text, '\n');
}

void page_path(Page *page, Style style, const char *path)
{
	begin_style(page, style);
	text_append_quoted(&page->text, path);
	end_style(page, style);
}

static void append_escaped_content(Buffer *out, const char *data, size_t size)
{
	_cleanup_(buffer_clear) Buffer run = { 0 };

	for (size_t i = 0; i <= size; i++) {
		if (i < size && data[i] != '\t' && data[i] != '\0') {
			buffer_append_char(&run, data[i]);
			continue;
		}
		text_append_escaped(out, buffer_text(&run));
		buffer_clear(&run);
		if (i < size)
			buffer_append_text(out, data[i] == '\t' ? "\t" : "\\000");
	}
}

void page_content(Page *page, Style style, const char *data, size_t size)
{
	begin_style(page, style);
	if (page->terminal)
		append_escaped_content(&page->text, data, size);
	else
		buffer_append(&page->text, data, size);
	end_style(page, style);
}

Table table_new(const char *const *headings)
{
	Table table = { 0 };

	for (; headings[table.columns]; table.columns++)
		table_add(&table, STYLE_BOLD, "%s", headings[table.columns]);
	return table;
}

void table_clear(Table *table)
{
	ARRAY_FOREACH(cell, table)
		free(cell->text);
	free(table->items);
	*table = (Table){ 0 };
}

void table_add(Table *table, Style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	*ARRAY_PUSH(table) = (Cell){ format_escaped(format, arguments), style };
	va_end(arguments);
}

/* In characters. Text that may hold wide ones belongs in the last column, which is not padded. */
static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += !utf8_is_continuation(*text);
	return width;
}

void page_table(Page *page, const Table *table)
{
	_cleanup_free_ size_t *widths = xcalloc(table->columns, sizeof(size_t));
	size_t padding = 0;

	for (size_t i = 0; i < table->count; i++)
		widths[i % table->columns] = MAX(widths[i % table->columns], width_of(table->items[i].text));
	for (size_t i = 0; i < table->count; i++) {
		const Cell *cell = &table->items[i];
		size_t column = i % table->columns;

		if (*cell->text) {
			buffer_printf(&page->text, "%*s", (int)TAKE(padding, 0), "");
			add_styled(page, cell->style, cell->text);
		}
		padding += widths[column] - width_of(cell->text) + COLUMN_GAP;
		if (column == table->columns - 1) {
			page_end_line(page);
			padding = 0;
		}
	}
}
