/* Shows patches and logs: exact for a program to read, and harmless on a terminal. */
#include "src/base/text.h"
#include "src/cli/report_parts.h"

typedef struct Line {
	const char *data;
	size_t size; /* without the newline */
	bool ended;
} Line;

static Reader read_field(const Json *result, const char *key)
{
	const Json *text = json_get(result, key);

	if (!text || text->type != JSON_STRING)
		return (Reader){ .data = "" };
	return (Reader){ .data = text->string, .size = text->length };
}

static bool next_line(Reader *reader, Line *line)
{
	const char *end = memchr(reader->data, '\n', reader->size);

	*line = (Line){ .data = reader->data, .size = end ? (size_t)(end - reader->data) : reader->size, .ended = end };
	return reader->size > 0 && reader_bytes(reader, line->size + line->ended);
}

/* Within a hunk "--- x" is a removed line, and outside one it is a header. */
static Style style_of_patch_line(const char *line, bool *in_hunk)
{
	if (text_after(line, "diff "))
		*in_hunk = false;
	if (text_after(line, "@@ ")) {
		*in_hunk = true;
		return STYLE_CYAN;
	}
	if (!*in_hunk)
		return STYLE_BOLD;
	if (*line == '+')
		return STYLE_GREEN;
	return *line == '-' ? STYLE_RED : STYLE_PLAIN;
}

/* On a terminal, screens of base 85 would only hide the changes around them. */
static bool hides_binary(Page *page, const Line *line, bool *in_binary)
{
	if (text_after(line->data, "diff "))
		*in_binary = false;
	if (page->terminal && text_after(line->data, "GIT binary patch\n")) {
		page_line(page, STYLE_PLAIN, "Binary files differ");
		*in_binary = true;
	}
	return *in_binary;
}

void report_diff(Report *report, const Json *result)
{
	Reader patch = read_field(result, "patch");
	bool in_hunk = false;
	bool in_binary = false;
	Line line;

	while (next_line(&patch, &line)) {
		if (hides_binary(&report->out, &line, &in_binary))
			continue;
		page_content(&report->out, style_of_patch_line(line.data, &in_hunk), line.data, line.size);
		if (line.ended)
			page_end_line(&report->out);
	}
}

void report_logs(Report *report, const Json *result)
{
	Reader output = read_field(result, "output");
	int64_t dropped = json_get_integer(result, "dropped");
	Page *out = &report->out;
	Line line;

	while (next_line(&output, &line)) {
		/* A command's terminal ended each line so. */
		if (out->terminal && line.size > 0 && line.data[line.size - 1] == '\r')
			line.size--;
		page_content(out, STYLE_PLAIN, line.data, line.size);
		if (line.ended || out->terminal)
			page_end_line(out);
	}
	if (dropped > 0 && !field_given(report->params, "tail"))
		report_note(report, "%s of earlier output was not kept", format_size((uint64_t)dropped).text);
}
