/* Text for people. All that is added is escaped, so nothing that a session chose can steer the user's terminal. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/strlist.h"

typedef enum Style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_CYAN,
} Style;

typedef struct Page {
	Buffer text;
	bool color;
	bool terminal; /* it will be shown on one */
} Page;

void page_clear(Page *page);
_printf_(3, 4) void page_add(Page *page, Style style, const char *format, ...);
/* The same, and then a newline. */
_printf_(3, 4) void page_line(Page *page, Style style, const char *format, ...);
void page_end_line(Page *page);
/* Quoted where need be, as git does. */
void page_path(Page *page, Style style, const char *path);
/* Part of a line of a file or a log: byte for byte, unless the page is for a terminal. Tabs stay even there. */
void page_content(Page *page, Style style, const char *data, size_t size);

typedef struct Cell {
	char *text;
	Style style;
} Cell;

/* Cells, row by row. The first row is the heading. */
typedef struct Table {
	size_t columns;
	Cell *items;
	size_t count;
	size_t capacity;
} Table;

/* @headings end with NULL. */
Table table_new(const char *const *headings);
#define TABLE(...) table_new((const char *const[]){ __VA_ARGS__, NULL })
void table_clear(Table *table);
_printf_(3, 4) void table_add(Table *table, Style style, const char *format, ...);
void page_table(Page *page, const Table *table);
